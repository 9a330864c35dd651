#include "input/keys.hpp"

#include <algorithm>

namespace mirrorflow {

// docs/keys.md is made of this table: mirrorflow list --markdown > docs/keys.md
const std::vector<CaseTable>& case_tables() {
  static const std::vector<CaseTable> tables{
      {"",
       "This key stands above all the tables.",
       {
           {"format", "integer", "1", "The version of the file's format. A later one is refused.",
            OnResume::free},
       }},
      {"model",
       "This table is needed only if the case has no data, or has a unit by formula.",
       {
           {"model.parameters", "integer", "",
            "The number of coordinates of θ. With data it follows from the unit and the inputs, "
            "and otherwise it is 2 by default."},
       }},
      {"potential",
       "The mirror potential ψ(θ) sets the geometry of the descent. Without this table it is "
       "`euclidean`, which gives gradient descent. Sums run over the coordinates.",
       {
           {"potential.type", "choice", CaseKey::required, "One of the types above."},
           {"potential.scale", "number", "1", "Multiplies ψ."},
           {"potential.p", "number", CaseKey::required,
            "The power. At p = 2 the Hessian is 2I, so time runs half as fast as under "
            "`euclidean`."},
           {"potential.beta", "number", "1",
            "The size β of a weight above which `hypentropy` acts like exponentiated gradient."},
           {"potential.matrix", "matrix", CaseKey::required,
            "The symmetric positive-definite matrix A."},
           {"potential.formula", "formula", CaseKey::required,
            "The function f of `theta`. It is refused if it has a kink or is not strictly convex."},
           {"potential.domain", "numbers", "",
            "The ends of the interval on which f is defined, such as `[0, inf]`. By default it is "
            "the whole line."},
           {"potential.outer", "table", "",
            "A second potential, with the same keys, for the output weights alone. If the unit "
            "does not tell, its key `parameters` says how many of the last parameters it covers."},
       }},
      {"unit",
       "The unit σ(x, θ) is one member of the ensemble, which predicts h(x) = E σ(x, θ).",
       {
           {"unit.type", "choice", CaseKey::required, "One of the types above."},
           {"unit.scale", "number", "1",
            "Multiplies σ. With a large scale the units fit the data sooner and move less."},
           {"unit.activation", "choice", "\"erf\"",
            "The function f, which is one of the activations above."},
           {"unit.bias", "boolean", "false", "Adds the bias b."},
           {"unit.width", "number", "1", "The width of a bump."},
           {"unit.amplitude", "boolean", "false", "Multiplies a bump by a further parameter a."},
           {"unit.formula", "formula", CaseKey::required,
            "The activation in `z`, or the whole unit if its type is `formula`."},
       }},
      {"loss",
       "The risk is the mean of the loss ℓ(y, h) over the data. With several labels the loss is "
       "summed over them.",
       {
           {"loss.type", "choice", CaseKey::required, "One of the types above."},
           {"loss.delta", "number", "1",
            "The size of a residual at which Huber's loss becomes linear."},
           {"loss.formula", "formula", CaseKey::required,
            "The loss in `y` and `h`, which must be convex in `h`."},
       }},
      {"data",
       "The data are a table of your own, or a distribution.",
       {
           {"data.type", "choice", CaseKey::required,
            "One of the types above. With a `file` it may be left out."},
           {"data.file", "path", CaseKey::required,
            "A CSV file, or a NumPy file whose name ends in `.npz`."},
           {"data.features", "columns", "",
            "The inputs. By default they are all columns but the label, the weight and an unnamed "
            "index."},
           {"data.label", "columns", CaseKey::required,
            "The column of y, or a list of columns for several outputs."},
           {"data.weight", "column", "",
            "The weights of the rows, which are normalised. Rows of weight 0 are left out."},
           {"data.positive", "label", "", "The class that becomes +1."},
           {"data.negative", "number", "",
            "What the other classes become: −1, or 0 by default if a loss formula is written for "
            "the labels 0 and 1.",
            OnResume::fixed, "-1"},
           {"data.standardize", "boolean", "false",
            "Gives each feature the mean 0 and the variance 1 over the training rows. A constant "
            "feature becomes 0."},
           {"data.standardize_label", "boolean", "false",
            "Does the same for the labels of a regression. The risks are then in the new units, "
            "and predictions in the file's."},
           {"data.test_file", "path", "",
            "A second table, whose rows are measured and not trained on."},
           {"data.test_fraction", "number", "",
            "Holds out this share of the rows for testing, in place of a `test_file`."},
           {"data.train_rows", "integer", "",
            "Trains on this many rows of the table, or draws this many from the distribution. For "
            "one seed, a smaller set lies within a larger one."},
           {"data.test_rows", "integer", "1000",
            "The further rows that are drawn from a distribution for testing, if `train_rows` is "
            "given."},
           {"data.seed", "integer", "0", "Chooses the training rows and the test rows."},
           {"data.missing", "choice", "\"refuse\"",
            "With `\"drop\"`, rows that lack a value are left out.", OnResume::fixed, "\"refuse\""},
           {"data.skip_rows", "integers", "", "Rows to leave out, by their numbers in the file."},
           {"data.test_skip_rows", "integers", "", "The same for the test file."},
           // It only lifts a refusal, and changes no number.
           {"data.keep_rows", "integers", "",
            "Rows to keep although they look like totals, or have a line break in quotes.",
            OnResume::free},
           {"data.decimal", "choice", "\"auto\"", "The decimal mark, `\"point\"` or `\"comma\"`."},
           {"data.header", "boolean", "", "Says whether a first row of numbers is the header.",
            OnResume::fixed, "false"},
           {"data.row_names", "boolean", "",
            "Says that each row starts with a name, which the header lacks.", OnResume::fixed,
            "false"},
           {"data.comments", "boolean", "",
            "Says whether a row of numbers that starts with `#` is a comment.", OnResume::fixed,
            "false"},
           // It only lifts a refusal, and changes no number.
           {"data.ragged", "boolean", "", "Accepts rows that differ in length at their ends.",
            OnResume::free},
           {"data.components", "tables", CaseKey::required,
            "The clusters of a mixture. Each has a `label`, a `mean`, a `weight` (default 1), and "
            "a `std` (default 1) or a `covariance`."},
           {"data.units", "tables", CaseKey::required,
            "The teacher's units. Each has a `theta`, and a `weight` that is 1/n by default for n "
            "units."},
           {"data.inputs", "choice", "\"gaussian\"",
            "The distribution of the teacher's inputs, which may also be `\"uniform\"`."},
           {"data.mean", "numbers", "0", "The mean of Gaussian inputs."},
           {"data.std", "numbers", "1", "Their standard deviation."},
           {"data.covariance", "matrix", "", "Their covariance, in place of `std`."},
           {"data.lower", "numbers", "-1", "The lower corner of uniform inputs."},
           {"data.upper", "numbers", "1", "Their upper corner."},
           {"data.labels", "choice", "",
            "The teacher's y is h for `\"value\"`, the sign of h for `\"sign\"`, and ±1 with the "
            "log-odds h for `\"logistic\"`. The default is the first, or the last if the loss "
            "needs ±1."},
           {"data.noise", "number", "0",
            "The standard deviation of normal noise that is added to the teacher's h."},
       }},
      {"energy",
       "These terms are added to the risk, or move the density alone. Each but the interaction may "
       "be a formula in `t`.",
       {
           {"energy.weight_decay", "number", "0", "The factor λ of the term λ E‖θ‖²/2."},
           {"energy.temperature", "number", "0",
            "The strength τ of the noise, which is the factor of the term τ∫ρ log ρ."},
           {"energy.confinement", "formula", "",
            "A function V of `theta1`, `theta2`, … whose mean is added."},
           {"energy.interaction", "formula", "",
            "An even function W of the distance `r`, or of the components `z1`, `z2` and `z3` of θ "
            "− θ′, for the term ½∬W ρρ."},
       }},
      {"velocity",
       "A prescribed velocity dω/dt is added to that of the data and the energy. It need not be a "
       "gradient. `train` does not take one.",
       {
           {"velocity.type", "choice", CaseKey::required, "One of the types above."},
           {"velocity.center", "numbers", "0.5", "The centre of the rotation."},
           {"velocity.period", "number", "",
            "The period, which by default is 1 for the rotation and 1.5 for the swirl."},
           {"velocity.value", "numbers", CaseKey::required, "The constant velocity."},
           {"velocity.v1", "formula", CaseKey::required, "The first component."},
           {"velocity.v2", "formula", CaseKey::required,
            "The second component. Further ones are `v3`, `v4` and so on."},
       }},
      {"initial",
       "This is the density of θ at time 0. It is normalised, and at most 1 % of it may lie "
       "outside the potential's domain.",
       {
           {"initial.type", "choice", CaseKey::required, "One of the types above."},
           {"initial.mean", "numbers", "0", "The mean of a Gaussian."},
           {"initial.std", "numbers", "1", "Its standard deviation."},
           {"initial.covariance", "matrix", "", "Its covariance, in place of `std`."},
           {"initial.components", "tables", CaseKey::required,
            "The Gaussians of a mixture. Each has a `weight` (default 1), a `mean`, and a `std` or "
            "a `covariance`."},
           {"initial.lower", "numbers", "", "The lower corner of a uniform box."},
           {"initial.upper", "numbers", "", "Its upper corner."},
           {"initial.radius", "number", "",
            "The radius of a uniform ball, in place of the corners."},
           {"initial.center", "numbers", "0", "The centre of that ball."},
           {"initial.at", "numbers", CaseKey::required, "The point that has all the mass."},
           {"initial.density", "formula", CaseKey::required,
            "The density, which must not be negative. With more than three parameters it must have "
            "a single peak."},
           {"initial.formula", "formula", "", "Another name for `density`."},
           {"initial.folder", "path", CaseKey::required,
            "The result folder of the earlier run or training."},
           {"initial.time", "number", "", "One of its output times, by default the last."},
       }},
      {"time",
       "A run ends at `end`, or at the first stopping rule that it meets.",
       {
           {"time.end", "number", CaseKey::required,
            "The end time. With a stopping rule it may lie far beyond the stop.", OnResume::free},
           {"time.stop_risk", "number", "",
            "Stops when the risk falls to this value. `converge` and `compare` refuse it.",
            OnResume::free},
           {"time.steady_tolerance", "number", "",
            "Stops when ‖∂ρ/∂t‖₁ is below this value. Points ignore it if they have noise, or if a "
            "formula depends on `t`.",
            OnResume::free},
           {"time.learning_rate", "formula", "1",
            "A number or a formula in `t` that multiplies the whole right-hand side, the noise "
            "included."},
           {"time.method", "choice", "\"march\"",
            "`\"steady\"` finds the steady state of a case with a temperature. `\"picard\"` takes "
            "the paper's fixed-point iteration. Both need the mesh."},
           {"time.tolerance", "number", "",
            "The error of a step, relative to the step's change. By default it falls as the mesh "
            "or the points are refined. With `scheme.points` given it is 1e-6, or more at kinks, "
            "with noise and for a large network.",
            OnResume::stepping},
           {"time.max_step", "number", "", "The longest time step.", OnResume::stepping},
           {"time.picard_tolerance", "number", "1e-9",
            "The change in the predictions at which Picard's iteration stops."},
           {"time.picard_sweeps", "integer", "100", "The most sweeps of that iteration.",
            OnResume::free},
       }},
      {"output",
       "The history has a row for every step. Frames are written at the output times, which always "
       "include 0 and the end.",
       {
           {"output.times", "numbers", "", "The output times.", OnResume::free},
           {"output.interval", "number", "", "The time between frames, in place of `times`.",
            OnResume::free},
           {"output.observe", "table", "",
            "Names and formulas in θ, such as `{ norm = \"abs(theta1)\" }`. The mean of each "
            "becomes a column, with a stated error."},
           {"output.fields", "choices", "",
            "The cell data of the frames. By default all are written, or on a mesh of three "
            "parameters the densities and the velocity.",
            OnResume::free},
           {"output.frames", "boolean", "true", "With `false`, no VTK files are written.",
            OnResume::free},
           {"output.errors", "boolean", "true",
            "With `false`, no errors are stated. That saves time only if the case gives its cells "
            "or points.",
            OnResume::free},
       }},
      {"refine",
       "These keys say how accurate a run is to be.",
       {
           {"refine.tolerance", "number", "",
            "Each stated error must be below this share of its number's scale. The default is "
            "1e-3, or 1e-2 for points with noise.",
            OnResume::free},
           {"refine.columns", "columns", "",
            "The columns that must meet the tolerance. By default all must, but with data and more "
            "than three parameters only the risks and the observed formulas.",
            OnResume::free},
           {"refine.budget", "number", "1",
            "Multiplies the work that refining may take. At 1 that is up to about a minute of one "
            "core.",
            OnResume::free},
       }},
      {"checkpoint",
       "A checkpoint is written at a stop, at the end, and by these two rules. The value 0 turns a "
       "rule off.",
       {
           {"checkpoint.wall_seconds", "number", "600", "The seconds between checkpoints.",
            OnResume::free},
           {"checkpoint.steps", "integer", "0",
            "The steps between checkpoints, or the updates of a training.", OnResume::free},
       }},
      {"mesh",
       "Most cases need no [mesh], [scheme] or [field], because `run` and `sweep` choose what is "
       "left out. The defaults hold when the case gives its cells or points, and for `converge` "
       "and `compare`.",
       {
           {"mesh.cells", "integers", "",
            "The cells along each side, by default 1024, 256 or 64 for one, two or three "
            "parameters. With the characteristics it sets only the mesh of the frames."},
           {"mesh.lower", "numbers", "",
            "The lower corner of the box, which must lie inside the potential's domain. By default "
            "the box is fitted to the mass."},
           {"mesh.upper", "numbers", "", "Its upper corner."},
           {"mesh.boundary", "choices", "\"closed\"",
            "Or `\"periodic\"`, for all axes or for each. A periodic box must be given."},
           {"mesh.coordinates", "choice", "\"primal\"",
            "The mesh and its box are Cartesian in θ, or with `\"mirror\"` in ω = ∇ψ(θ)."},
           {"mesh.grading", "numbers", "",
            "The width of the widest cell over that of the narrowest. It is 1 in a box that you "
            "give, and otherwise chosen."},
           {"mesh.focus", "numbers", "0", "Where a graded mesh has its narrowest cells."},
           {"mesh.file", "path", "",
            "A VTK rectilinear grid (`.vtr`, `.vtk`), or a `.toml` file with `format` and the keys "
            "above but `focus`. There the arrays `edges_1`, `edges_2` and `edges_3` may list the "
            "cells' edges."},
       }},
      {"scheme",
       "These keys choose the method and its discretisation.",
       {
           {"scheme.method", "choice", "\"auto\"",
            "`\"upwind\"` insists on the mesh, and `\"characteristics\"` on weighted points."},
           {"scheme.points", "integer", "",
            "The number of points of the characteristics. A power of 2 is best."},
           {"scheme.seed", "integer", "0", "The seed of the points and of their noise."},
           {"scheme.scramblings", "integer", "8",
            "The number of smaller sets of points that measure the error. With 1, no error is "
            "stated.",
            OnResume::free},
           {"scheme.order", "integer", "",
            "The order on the mesh: 1, 2 or 4. The default is 2, or 4 with a temperature."},
           {"scheme.limiter", "choice", "\"mc\"",
            "The limiter of order 2, which is one of those above."},
           {"scheme.integrator", "choice", "\"auto\"",
            "With `\"runge-kutta\"`, order 2 always takes Heun's two stages in place of Hancock's "
            "one."},
           {"scheme.cfl", "number", "0.9",
            "The step as a fraction of the longest that keeps the density positive and the scheme "
            "stable.",
            OnResume::stepping},
           {"scheme.drift", "choice", "\"auto\"",
            "With a temperature at order 1 or 2, the drift goes into the upwind step for "
            "`\"transport\"`, and into the implicit step for `\"diffusion\"`."},
           {"scheme.max_peclet", "number", "0.5",
            "The cell Péclet number up to which `\"auto\"` takes the implicit step.",
            OnResume::stepping},
       }},
      {"field",
       "These keys say how finely the velocity is computed.",
       {
           {"field.tolerance", "number", "",
            "The velocity's relative error. By default it follows the error of the mesh or the "
            "points."},
           {"field.quadrature", "integer", "",
            "The points along each input of a distribution, or for a unit with kinks the size of a "
            "lattice of as many. By default they follow from the "
            "tolerance."},
           {"field.method", "choice", "\"auto\"",
            "`\"direct\"` sums over every cell or point and every row, with no interpolation."},
           {"field.precision", "choice", "\"auto\"",
            "`\"single\"` or `\"double\"`, for the sums over points and rows. The default takes "
            "single precision where its rounding is within the tolerance."},
       }},
      {"exact",
       "`converge` measures its errors against this solution.",
       {
           {"exact.density", "formula", CaseKey::required,
            "The exact density in `theta1`, `theta2`, … and `t`, which is normalised.",
            OnResume::free},
           {"exact.manufactured", "boolean", "false",
            "Adds the source that makes that density solve the case's equation. Without [initial] "
            "it is also the start.",
            OnResume::fixed, "false"},
       }},
      {"problem",
       "This is the only table in a file for `mirrorflow descend`, which minimises ‖Ax − b‖₁ over "
       "the simplex. For its CSV files it also takes `decimal`, `header`, `row_names`, `comments`, "
       "`ragged`, `skip_rows` and `keep_rows`, as [data] does.",
       {
           {"problem.type", "choice", CaseKey::required,
            "`\"random\"` draws A with standard normal entries, and `\"csv\"` reads A and b."},
           {"problem.iterations", "integer", "1000", "The iterations of each method."},
           {"problem.dimension", "integer", CaseKey::required, "The columns of a random A."},
           {"problem.rows", "integer", CaseKey::required, "Its rows."},
           {"problem.support", "integer", "5",
            "The random b is the mean of this many columns, so the optimum is 0."},
           {"problem.seed", "integer", "0", "The seed of A."},
           {"problem.matrix", "path", CaseKey::required, "The file of A."},
           {"problem.target", "path", CaseKey::required, "The file of b."},
           {"problem.optimum", "number", "", "The least value, if you know it."},
       }},
  };
  return tables;
}

CaseKey rule_for(std::string_view key) {
  for (const CaseTable& table : case_tables()) {
    const auto found = std::ranges::find(table.keys, key, &CaseKey::name);
    if (found != table.keys.end()) return *found;
  }
  return {};
}

Names keys_of(std::string_view table) {
  Names names;
  for (const CaseKey& key : std::ranges::find(case_tables(), table, &CaseTable::name)->keys)
    names.push_back(key.name.substr(table.size() + 1));
  return names;
}

}  // namespace mirrorflow
