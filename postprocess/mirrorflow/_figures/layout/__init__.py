"""What surrounds the data: grids of panels, labels, legends and colour bars."""
