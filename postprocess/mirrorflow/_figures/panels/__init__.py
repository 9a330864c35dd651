"""What is drawn on one set of axes. `mirrorflow.panels` exports these to users."""
