#include <cmath>
#include <cstring>
#include <locale>

#include "support/cases.hpp"
#include "support/scratch.hpp"

namespace mirrorflow {
namespace {

using enum Code;
namespace fs = std::filesystem;
using Times = std::vector<double>;

const fs::path source_folder = MIRRORFLOW_SOURCE_DIR;

std::string edited(const std::string& from, const std::string& to) {
  std::string text = small_case;
  return text.replace(text.find(from), from.size(), to);
}

TEST(CaseFile, FaultsInTheFileHaveTheirCodeKeyAndLine) {
  const auto check = [](const std::string& from, const std::string& to, Code code,
                        const std::string& key, double line) {
    Diagnostic cause{code, {{"file", "case.toml"}}};
    if (!key.empty()) cause.fields["key"] = key;
    if (line > 0) cause.fields["line"] = line;
    EXPECT_TRUE(refuses([&] { parse_case(edited(from, to)); }, cause)) << to;
  };
  check("cells", "cels", unknown_key, "mesh.cels", 17);
  check("[output]", "[outptu]", unknown_key, "outptu", 20);
  check("type = \"ridge\"", "tpye = \"ridge\"", unknown_key, "unit.tpye", 5);
  check("norm-squared", "norm-sqaured", bad_value, "potential.type", 2);
  check("norm-squared", "euclidean", key_conflict, "potential.p", 3);
  check("std = 0.2", "cov = 0.2", unknown_key, "data.components[0].cov", 10);
  check("p = 1.5", "p = 1,5", bad_toml, "", 3);
  check("p = 1.5", "p = \"1.5\"", bad_value, "potential.p", 3);
  check("p = 1.5", "", missing_key, "potential.p", 1);
  check("end = 4", "end = 3", bad_value, "output.times", 21);
  check("end = 4", "end = 2024-01-01", bad_value, "time.end", 19);
  check("std = 0.5", "std = 1\ncovariance = [[1, 0], [0, 1]]", key_conflict, "initial.covariance",
        14);
  check("[loss]\ntype = \"squared\"", "", missing_key, "", 0);
  check("[potential]", "format = 2\nnovelty = 1\n[potential]", later_format, "format", 1);
  check("[mesh]", "[energy]\nconfinement = 'x^2'\n[mesh]", bad_formula, "energy.confinement", 15);
}

TEST(CaseFile, TheWordsOfAFaultSuggestTheCure) {
  const auto check = [](const std::string& from, const std::string& to, const Strings& pieces) {
    EXPECT_TRUE(refuses_in_words([&] { parse_case(edited(from, to)); }, pieces)) << to;
  };
  check("cells", "cels", {"case.toml, line 17: unknown key \"mesh.cels\"", "is \"mesh.cells\""});
  check("[output]", "[outptu]", {"unknown table", "is \"output\""});
  check("type = \"ridge\"", "tpye = \"ridge\"", {"is \"unit.type\""});
  check("norm-squared", "norm-sqaured", {"value is \"norm-squared\""});
  check("std = 0.2", "cov = 0.2", {"data.components[0].covariance"});
  check("p = 1.5", "p = \"1.5\"", {"without quotes"});
  check("[loss]\ntype = \"squared\"", "", {"[loss] is missing"});
  check("[initial]\ntype = \"gaussian\"\nstd = 0.5", "", {"[initial] is missing"});
  EXPECT_TRUE(
      refuses([] { parse_case("initial.type = 'gaussian'\ntime.end = 1"); }, {no_dynamics}));
  const auto says = [](const Strings& overrides, const Strings& pieces) {
    return refuses_in_words([&] { small_case_with(overrides); }, pieces);
  };
  EXPECT_TRUE(says({"potential.p=1"}, {"--set potential.p=1:", "greater than 1"}));
  EXPECT_TRUE(says({"loss.type=logistic", "data.components[0].label=0"}, {"must be -1 or 1"}));
  EXPECT_TRUE(says({"initial.type=uniform"}, {"lower and upper"}));
  EXPECT_TRUE(says({"mesh.cells=32.5"}, {"whole"}));
  EXPECT_TRUE(says({"mesh.file=absent.toml"}, {"absent.toml", "does not exist"}));
}

TEST(CaseFile, BadValuesAreRefusedWithTheirCause) {
  const std::vector<std::pair<Strings, Diagnostic>> faults{
      {{"potential.p=1"}, {bad_value, {{"key", "potential.p"}, {"above", 1}}}},
      {{"potential.p=nan"}, {bad_value, {{"key", "potential.p"}, {"rule", "a finite number"}}}},
      {{"potential.scale=0"}, {bad_value, {{"key", "potential.scale"}, {"rule", "positive"}}}},
      {{"potential.type=quasi-norm"},
       {bad_value, {{"key", "potential.p"}, {"line", 3}, {"above", 0.0}, {"below", 1}}}},
      {{"potential.type=euclidean", "potential.p=2"},
       {key_conflict, {{"key", "potential.p"}, {"other", "potential.type"}}}},
      {{"potential.type=quadratic", "potential.matrix=[[1,2],[2,1]]"},
       {bad_value, {{"rule", "positive definite"}}}},
      {{"potential.type=quadratic", "potential.matrix=[[2,1],[0,2]]"},
       {bad_value, {{"rule", "symmetric"}}}},
      {{"potential.type=quadratic", "potential.matrix=[1,2]"},
       {bad_value, {{"key", "potential.matrix"}, {"size", 2}}}},
      {{"potential.type=shannon"},
       {bad_start, {{"key", "initial"}, {"percent", 75}, {"domain", "theta1 > 0 and theta2 > 0"}}}},
      {{"potential.type=shannon", "initial.mean=3", "mesh.lower=0"},
       {outside_domain, {{"at", "(0, 0)"}, {"cure_key", "mesh.coordinates"}}}},
      {{"potential.type=simplex", "initial.mean=0.3", "initial.std=0.01", "mesh.lower=0.1",
        "mesh.upper=0.6"},
       {outside_domain,
        {{"key", "mesh.upper"}, {"domain", "theta1 > 0, theta2 > 0 and theta1 + theta2 < 1"}}}},
      {{"potential.type=softplus", "mesh.coordinates=mirror"},
       {outside_domain, {{"domain", "0 < omega1 < 1 and 0 < omega2 < 1"}}}},
      {{"potential.type=exponential", "mesh.upper=800"},
       {bad_value, {{"key", "mesh.upper"}, {"image", "(inf, inf)"}}}},
      {{"unit.type=affine", "model.parameters=2"},
       {size_mismatch, {{"inputs", 2}, {"parameters", 3}}}},
      {{"unit.activation=gelu"}, {bad_value, {{"value", "gelu"}, {"nearest", "relu"}}}},
      {{"unit.type=bump", "unit.width=-1"},
       {bad_value, {{"key", "unit.width"}, {"rule", "positive"}}}},
      {{"loss.type=logistic", "data.components[0].label=0"},
       {bad_value, {{"key", "data.components[0].label"}, {"value", 0.0}}}},
      {{"loss.type=logistic", "data={type='teacher', units=[{theta=1}], labels='value'}"},
       {bad_value, {{"key", "data.labels"}, {"value", "value"}}}},
      {{"data.components[0].weight=-1"}, {bad_value, {{"rule", "zero or positive"}}}},
      {{"data.components[0].weight=0"}, {bad_value, {{"key", "data.components"}, {"sum", 0.0}}}},
      {{"data.components[1].std=1"}, {bad_option, {{"entry", 1}}}},
      {{"data.components=[]"}, {bad_value, {{"rule", "an array of one or more tables"}}}},
      {{"initial.std=0"}, {bad_value, {{"key", "initial.std"}, {"rule", "positive"}}}},
      {{"initial.mean=1,2,3"}, {bad_value, {{"key", "initial.mean"}, {"size", 2}}}},
      {{"initial.type=uniform"}, {missing_key, {{"key", "initial.type"}}}},
      {{"energy.temperature=-1"}, {bad_value, {{"rule", "zero or positive"}}}},
      {{"energy.confinement=x^2"},
       {bad_formula,
        {{"key", "energy.confinement"}, {"name", "x"}, {"variables", "theta1, theta2, t"}}}},
      {{"exact.density=r"},
       {bad_formula,
        {{"key", "exact.density"}, {"name", "r"}, {"variables", "theta1, theta2, t"}}}},
      {{"mesh.upper=[4,-4]"}, {bad_value, {{"box", "empty"}, {"coordinate", 2}}}},
      {{"mesh.lower=[-inf,0]"}, {bad_value, {{"rule", "a finite number"}}}},
      {{"mesh.cells=3"}, {bad_value, {{"lowest", 4}, {"highest", 1048576}}}},
      {{"mesh.cells=99999999999999999"}, {bad_value, {{"lowest", 4}, {"highest", 1048576}}}},
      {{"mesh.cells=32.5"}, {bad_value, {{"key", "mesh.cells"}, {"value", 32.5}}}},
      {{"mesh.grading=0.5"}, {bad_value, {{"key", "mesh.grading"}, {"lowest", 1}}}},
      {{"mesh.file=absent.toml"}, {unreadable_file, {{"key", "mesh.file"}}}},
      {{"mesh=3"}, {bad_value, {{"rule", "a table"}}}},
      {{"scheme.order=3"}, {bad_value, {{"rule", "1, 2 or 4"}}}},
      {{"scheme.cfl=1.01"}, {bad_value, {{"key", "scheme.cfl"}, {"highest", 1}}}},
      {{"scheme.cfl=0"}, {bad_value, {{"key", "scheme.cfl"}, {"above", 0.0}}}},
      {{"field.tolerance=1e-14"}, {bad_value, {{"lowest", 1e-13}}}},
      {{"field.quadrature=201"}, {bad_value, {{"highest", 200}}}},
      {{"time.end=-1"}, {bad_value, {{"key", "time.end"}, {"rule", "zero or positive"}}}},
      {{"time.max_step=0"}, {bad_value, {{"key", "time.max_step"}, {"rule", "positive"}}}},
      {{"time.end.x=1"}, {bad_option, {{"entry", "x"}}}},
      {{"output.interval=1e-300"}, {bad_value, {{"limit", 100000}}}},
      {{"output.times=-1,2"}, {bad_value, {{"key", "output.times"}, {"rule", "zero or positive"}}}},
      {{"output.fields=densty"}, {bad_value, {{"nearest", "density"}}}},
      {{"output.frames=no"}, {bad_value, {{"rule", "true or false"}}}},
      {{"checkpoint.steps=-1"}, {bad_value, {{"key", "checkpoint.steps"}, {"lowest", 0.0}}}},
      {{"time.end"}, {bad_option, {{"expected", "KEY=VALUE"}}}},
      {{"=3"}, {bad_option, {{"expected", "KEY=VALUE"}}}},
  };
  for (const auto& fault : faults) {
    EXPECT_TRUE(refuses([&] { small_case_with(fault.first); }, fault.second)) << fault.first.back();
  }
}

TEST(CaseFile, SizeAndNestingAreLimited) {
  std::string dotted;
  for (int k = 0; k < 100'000; ++k) dotted += "a.";
  for (const std::string& text : {"x = " + std::string(100'000, '['), dotted + "a = 1"}) {
    EXPECT_TRUE(refuses([&] { parse_case(text); }, {over_limit, {{"line", 1}, {"limit", 16}}}));
  }
  EXPECT_TRUE(refuses([&] { small_case_with({dotted + "a=1"}); }, {over_limit, {{"limit", 16}}}));
  EXPECT_NO_THROW(parse_case(small_case + "# it's " + dotted + std::string(100, '[')));
  const Scratch scratch;
  const fs::path large = scratch.write("large.toml", "");
  fs::resize_file(large, 9 << 20);
  EXPECT_TRUE(refuses([&] { load_case(large); }, {over_limit, {{"limit", 8}}}));
  EXPECT_TRUE(refuses([&] { load_case(scratch.path()); },
                      {unreadable_file, {{"reason", std::strerror(EISDIR)}}}));
  EXPECT_TRUE(refuses([&] { load_case(scratch.path() / "no.toml"); },
                      {unreadable_file, {{"file", (scratch.path() / "no.toml").string()}}}));
}

TEST(CaseFile, OverridesDisplaceWhatTheyContradict) {
  EXPECT_TRUE(small_case_with({"potential.type=euclidean"}).model().potential->quadratic());
  EXPECT_EQ(small_case_with({"time.end=1"}).times().outputs, (Times{0, 1}));
  EXPECT_EQ(small_case_with({"time.end=5"}).times().outputs, (Times{0, 2, 4, 5}));
  EXPECT_EQ(small_case_with({"time.end=0"}).times().outputs, (Times{0}));
  EXPECT_EQ(small_case_with({"output.interval=1.5"}).times().outputs, (Times{0, 1.5, 3, 4}));
  EXPECT_EQ(parse_case(edited("times = [0, 2, 4]", "interval = 1"), "c", {"output.times=3"})
                .times()
                .outputs,
            (Times{0, 3, 4}));
  const Case wide = small_case_with({"initial.covariance=[[2,1],[1,3]]", "initial.mean=.5"});
  const Gaussian gaussian = wide.model().initial->gaussian().value();
  EXPECT_EQ(gaussian.covariance, (Times{2, 1, 1, 3}));
  EXPECT_EQ(gaussian.mean, (Times{0.5, 0.5}));
  EXPECT_EQ(small_case_with({"mesh.cells=64"}).mesh.cells, (std::vector{64, 64}));
  EXPECT_EQ(small_case_with({"mesh.cells=8", "mesh.cells=97,61"}).mesh.cells,
            (std::vector{97, 61}));
  EXPECT_EQ(small_case_with({"scheme.limiter=Van Leer"}).scheme.limiter, Limiter::van_leer);
  EXPECT_EQ(small_case_with({"output.fields=[velocity,density]"}).output.fields,
            (Strings{"velocity", "density"}));
}

TEST(CaseFile, IntervalTimesDoNotDependOnTheEnd) {
  const auto times = [](const std::string& end) {
    return small_case_with({"output.interval=0.1", "time.end=" + end}).times().outputs;
  };
  EXPECT_EQ(times("0.3"), (Times{0, 0.1, 0.2, 0.3}));
  EXPECT_EQ(times("0.45"), (Times{0, 0.1, 0.2, 0.3, 0.4, 0.45}));
  EXPECT_EQ(times("0.2000001"), (Times{0, 0.1, 0.2000001}));
  EXPECT_EQ(times("10000").size(), 100'001);
}

TEST(CaseFile, CustomPartsAreFoundByType) {
  const Model own = small_case_with({"potential.type=euclidean", "loss.type=huber"}).model();
  const CustomParts parts{{{"mine", own.potential}}, {{"cell", own.unit}}, {{"cost", own.loss}}};
  const Strings overrides{"potential.type=mine", "potential.scale=4", "unit.type=cell",
                          "loss.type=cost"};
  const Model model = parse_case(small_case, "case.toml", overrides, parts).model();
  EXPECT_EQ(model.potential->value(Point{1, 2}), 10);
  EXPECT_EQ(model.unit, own.unit);
  EXPECT_EQ(model.loss, own.loss);
}

TEST(CaseFile, EveryExampleSurvivesARoundTrip) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator(source_folder / "configs")) {
    if (entry.path().extension() != ".toml") continue;
    SCOPED_TRACE(entry.path().string());
    const Case original = load_case(entry.path());
    const Case copy = parse_case(to_toml(original), "elsewhere/case.toml");
    EXPECT_EQ(settings_of(copy), settings_of(original));
    EXPECT_EQ(copy.times().outputs, original.times().outputs);
    EXPECT_EQ(copy.files, original.files);
    ++count;
  }
  EXPECT_GE(count, 13);
}

TEST(CaseFile, TheResolvedCaseKeepsLaterChangesInAnyLocale) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  struct Restore {
    std::locale before = std::locale::global({std::locale::classic(), new DecimalComma});
    ~Restore() { std::locale::global(before); }
  } const restore;
  const Scratch scratch;
  const fs::path csv = scratch.write("é \"q\" & \\b/d.csv", "a,b,y\n1.5,2,3\n");
  Case problem = parse_case(small_case, csv.parent_path() / "case.toml",
                            {"data={type='csv', file='d.csv', features=['a','b'], label='y'}",
                             "energy.confinement=0.125 * theta1", "output.interval=1"});
  problem.mesh.box = Region{{-0.1 - 0.2, -1e22}, {1.0 / 3, 5e-324}};
  problem.mesh.cells = {4096, 61};
  problem.scheme = {4, Limiter::koren, 0.7, Drift::with_diffusion, Integrator::runge_kutta};
  problem.field = {FieldMethod::direct, 1e-7, 12};
  problem.steps = {TimeMethod::picard, 0.01, std::nullopt, 1e-6, 7};
  problem.posed = std::make_shared<Problem>(
      Problem{problem.model(), problem.domain(), {2.5, {0, 0.7, 2.5}, 1, 1e-5}});
  problem.output.frames = false;
  problem.checkpoint = {5000, 0};

  const Case copy = parse_case(to_toml(problem));
  EXPECT_EQ(settings_of(copy), settings_of(problem));
  EXPECT_EQ(copy.files.at("data.file"), csv);
  EXPECT_EQ(copy.model().data->quadrature(1).coordinates, (Times{1.5, 2}));
  EXPECT_EQ(copy.model().energy.external(Point{8, 0}), 1);
  EXPECT_EQ(copy.mesh.box.value().lower, problem.mesh.box->lower);
  EXPECT_EQ(copy.mesh.box.value().upper, problem.mesh.box->upper);
  EXPECT_EQ(copy.mesh.cells, problem.mesh.cells);
  EXPECT_TRUE(copy.scheme.order == 4 && copy.scheme.limiter == Limiter::koren &&
              copy.scheme.cfl == 0.7 && copy.scheme.drift == Drift::with_diffusion &&
              copy.scheme.integrator == Integrator::runge_kutta);
  EXPECT_TRUE(copy.field.method == FieldMethod::direct && copy.field.tolerance == 1e-7 &&
              copy.field.quadrature == 12);
  EXPECT_TRUE(copy.steps.method == TimeMethod::picard && copy.steps.max_step == 0.01 &&
              copy.times().steady_tolerance == 1e-5 && copy.steps.picard_tolerance == 1e-6 &&
              copy.steps.picard_sweeps == 7);
  EXPECT_EQ(copy.times().outputs, problem.times().outputs);
  EXPECT_TRUE(!copy.output.frames && copy.checkpoint.steps == 5000 &&
              copy.checkpoint.wall_seconds == 0);
}

Case with_mesh(const fs::path& file, Strings overrides = {}) {
  overrides.push_back("mesh.file=" + file.string());
  return small_case_with(overrides);
}

TEST(MeshFile, TheShippedMeshesLoad) {
  const fs::path meshes = source_folder / "meshes";
  EXPECT_EQ(with_mesh(meshes / "uniform.toml").mesh.cells, (std::vector{256, 256}));
  EXPECT_EQ(with_mesh(meshes / "graded.toml").mesh.grading, (Point{8, 8}));
  EXPECT_EQ(with_mesh(meshes / "mirror.toml").mesh.coordinates, Coordinates::mirror);
  const MeshSettings grid = with_mesh(fs::relative(meshes / "sinh.vtr")).mesh;
  EXPECT_EQ(grid.cells, (std::vector{64, 64}));
  EXPECT_NEAR(grid.edges[1].at(48), 10 * std::sinh(1) / std::sinh(2), 1e-5);
}

TEST(MeshFile, TheCaseOverridesTheFile) {
  const Scratch scratch;
  scratch.write("m.toml", "boundary = 'periodic'\nedges_1 = [0,1,3,4,8]\nedges_2 = [-1,0,1,2,3,5]");
  const std::string text = edited("lower = [-4, -4]\nupper = [4, 4]", "file = 'm.toml'");
  const auto load = [&](const Strings& overrides) {
    return parse_case(text, scratch.path() / "case.toml", overrides);
  };
  const Case copy = parse_case(to_toml(load({})));
  const MeshSettings& mesh = copy.mesh;
  EXPECT_EQ(mesh.edges[0], (Times{0, 1, 3, 4, 8}));
  EXPECT_EQ(mesh.box.value().upper, (std::vector<double>{8, 5}));
  EXPECT_EQ(mesh.cells, (std::vector{32, 32}));
  EXPECT_TRUE(copy.domain().periodic(0) && copy.domain().periodic(1));
  EXPECT_FALSE(load({"mesh.boundary=closed"}).domain().any_periodic());
  EXPECT_TRUE(load({"mesh.grading=2"}).mesh.edges.empty());
  EXPECT_TRUE(load({"mesh.lower=-1", "mesh.upper=1"}).files.empty());
  EXPECT_EQ(with_mesh(scratch.path() / "m.toml").mesh.cells, (std::vector{4, 5}));
}

std::string legacy_grid(const std::string& x, const std::string& z, int layers) {
  return "# vtk DataFile Version 3.0\ngrid\nASCII\nDATASET RECTILINEAR_GRID\nDIMENSIONS 5 6 " +
         std::to_string(layers) + "\nX_COORDINATES 5 float\n" + x +
         "\nY_COORDINATES 6 double\n0 0.1 0.2 0.3 0.4 0.5\nZ_COORDINATES " +
         std::to_string(layers) + " float\n" + z + "\n";
}

TEST(MeshFile, ALegacyGridMayBeOneCellThick) {
  const Scratch scratch;
  const MeshSettings mesh =
      with_mesh(scratch.write("g.VTK", legacy_grid("0 1 2.5 4 8", "0 1", 2))).mesh;
  EXPECT_EQ(mesh.edges[0], (Times{0, 1, 2.5, 4, 8}));
  EXPECT_EQ(mesh.edges[1].at(3), 0.3);
}

TEST(MeshFile, FaultsAreNamedAndNothingIsPrinted) {
  const Scratch scratch;
  const auto check = [&](const char* name, const std::string& text, const Diagnostic& cause) {
    EXPECT_TRUE(refuses([&] { with_mesh(scratch.write(name, text)); }, cause)) << text;
  };
  testing::internal::CaptureStderr();
  check("m.toml", "edges_1 = [0,1,2,3,4]\nedges_2 = [0,2,1.5,3,4]",
        {bad_mesh, {{"line", 2}, {"key", "edges_2"}, {"entry", 2}, {"value", 1.5}}});
  check("m.toml", "edges_1 = [0,1]\nedges_2 = [0,1]",
        {bad_mesh, {{"lowest", 4}, {"highest", 1048576}}});
  check("m.toml", "edges_1 = [0,1,2,3,4]", {missing_key, {{"key", "edges_2"}}});
  check("m.toml", "cells = 8", {missing_key});
  check("m.toml", "lowr = 1", {unknown_key, {{"line", 1}, {"nearest", "lower"}}});
  check("m.msh", "$MeshFormat", {bad_value, {{"rule", "a .toml, .vtr or .vtk file"}}});
  check("g.vtk", legacy_grid("0 1 1 4 8", "0", 1),
        {bad_mesh, {{"axis", "x"}, {"entry", 2}, {"value", 1}}});
  check("g.vtk", legacy_grid("0 1 2 4 8", "0 1 2", 3), {bad_mesh, {{"points", 3}, {"axis", "z"}}});
  check("g.vtk", legacy_grid("0 1 2 4 8", "0", 1).substr(0, 145), {damaged_file});
  check("g.vtk", "# vtk DataFile Version 3.0\nt\nASCII\nDATASET POLYDATA\n", {damaged_file});
  check("g.vtr", "<VTKFile type=\"RectilinearGrid\"><Rectil", {damaged_file});
  check("g.vtr", "", {damaged_file});
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace mirrorflow
