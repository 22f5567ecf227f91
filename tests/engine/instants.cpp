// What happens at one instant: reactions, `do`, immediates, `at` and `stop`.
#include "examples.hpp"

using namespace model_runs;

TEST_CASE("a net with no hazard runs its appointments and immediates") {
  const Paths paths = run(net("A = 0, B = 1, C = 0", R"(
      add = { reaction = "-> A", at = [0, 0.1, 0.1], repeat = 2 }
      pair = { reaction = "A + B -> C", immediate = true }
      late = { reaction = "-> B", at = 4 })"),
                          any_driver());
  CHECK(paths.path("A") == Values{0, 2, 3, 5, 5});
  CHECK(paths.path("C") == Values{1, 1, 1, 1, 2});
  CHECK(paths.events[0] == 10);
  CHECK(paths.end_time[0] == 4);
}

TEST_CASE("a net in which nothing can happen reaches its horizon") {
  const std::string driver = any_driver();
  for (const std::string transitions :
       {"", "a = { reaction = 'A ->', rate = 0 }", "a = { reaction = 'A ->', hazard = '-0.0 * k' }",
        "a = { reaction = '4 A ->', rate = '1 / (A - 3)' }", "a = { reaction = 'A ->', delay = 'never()' }",
        "a = { reaction = 'A ->', hazard = 'B * -k', guard = 'A' }"}) {
    const Paths paths = run(net("A = 3, B = 0", transitions,
                                "run = { until = 4, every = 2 }\nparameters = { k = 1 }\nsweep.grid = { k = [1] }"),
                            driver, {3});
    INFO(transitions << " under " << driver);
    CHECK(paths.path("A", 2) == Values{3, 3, 3});
    CHECK(paths.status[2] == Status::reached_until);
  }
}

TEST_CASE("times are the decimals that the user means") {
  const Paths paths = run(net("A = 0, B = 0, C = 0", R"toml(
      tick = { reaction = "-> A", delay = "fixed(0.1)" }
      tock = { reaction = "-> B", at = 0.1, repeat = 0.1 }
      same = { reaction = "-> C", at = 0.3, guard = "A == 3 and B == 3", priority = -1 })toml",
                              "run = { until = 70, every = 0.1 }"),
                          any_driver());
  Values steps(701);
  std::iota(steps.begin(), steps.end(), 0);
  CHECK(paths.path("A") == steps);
  CHECK(paths.path("B") == steps);
  CHECK(paths.last("C")[0] == 1);
}

TEST_CASE("stop is reviewed at time 0, and only once the immediates are done") {
  const std::string driver = any_driver();
  const auto stopped_by = [&](const std::string& condition) {
    return run(
        net("A = 2, B = 0", "move = { reaction = 'A -> B', immediate = true }\nadd = { reaction = '-> B', at = 3 }",
            "run = { until = 4, every = 2, stop = '" + condition + "' }"),
        driver);
  };
  const Paths at_once = stopped_by("B == 2");
  CHECK(at_once.status[0] == Status::stopped);
  CHECK(at_once.end_time[0] == 0);
  CHECK(at_once.path("B") == Values{2, 2, 2});
  CHECK(stopped_by("B == 1").status[0] == Status::reached_until);
}

TEST_CASE("after a stop, time and integrals stand still and changes are 0") {
  const Paths paths = run(net("A = 0", "add = { reaction = '-> A', at = [0.5, 1.5, 2.5] }", R"toml(
      run = { until = 4, every = 1, stop = "A == 2" }
      [observables]
      new = "change(A)"
      bend = "change(new)"
      area = "integral(A)"
      slice = "change(integral(A * t))"
      now = "t")toml"),
                          any_driver());
  CHECK(paths.path("new") == Values{0, 1, 1, 0, 0});
  CHECK(paths.path("bend") == Values{0, 1, 0, -1, 0});
  CHECK(paths.path("area") == Values{0, 0.5, 1, 1, 1});
  CHECK(paths.path("slice")[2] == Approx(0.625));
  CHECK(paths.path("slice")[3] == 0);
  CHECK(paths.path("now") == Values{0, 1, 1.5, 1.5, 1.5});
}

TEST_CASE("`do` sees the sums, observables and parameters that its earlier lines changed") {
  const Paths paths = run(net("X = { for = 'i in s', initial = 'i' }, A = 0, B = 0, C = 0", R"toml(
      go = { reaction = "X[1] ->", at = 1, do = ["A = total", "for i in s: X[i] += sum(X)", "k = k + 1", "B = total * twice",
                                                "let n = 2", "C = sum(n * X[i] for i in s if X[i] > 10)"] })toml",
                              R"toml(sets = { s = "1..3" }
      parameters = { k = 1, twice = "2 * k" }
      observables = { total = "sum(X[i] for i in s)" }
      run = { until = 1 })toml"),
                          any_driver(), {2});
  // X goes from (0, 2, 3) to (5, 12, 23).
  CHECK(paths.last("A") == Values{5, 5});
  CHECK(paths.last("B") == Values{160, 160});
  CHECK(paths.last("C") == Values{70, 70});
}

TEST_CASE("two arcs that meet at one place need two tokens") {
  const Paths paths = run(net("X = { for = 'i in s', initial = [3, 1] }, N = 0", R"(
      meet = { for = "i in s, j in s", reaction = "X[i] + X[j] -> X[i] + X[j] + N", rate = 1 })",
                              "sets = { s = '0..1' }\nrun = { until = 1 }"),
                          any_driver(), {2000});
  CHECK(has_mean(paths.last("N"), 3 + 3 + 3 + 0));
}

TEST_CASE("a swept `where` is decided for each scenario") {
  const Paths paths = run(net("L = { for = 'i in s', initial = 'i == 1' }", R"(
      grow = { for = "i in s", where = "i < last", reaction = "L[i] -> L[i + 1]", immediate = true })",
                              R"toml(sets = { s = "1..4" }
      parameters = { last = 1 }
      observables = { stage = "sum(i * L[i] for i in s)", fired = "count(grow[3])" }
      sweep.grid = { last = [3, 1, 4] }
      run = { until = 1 })toml"),
                          any_driver());
  CHECK(paths.last("stage") == Values{3, 1, 4});
  CHECK(paths.last("fired") == Values{0, 0, 1});
}

TEST_CASE("a swept count in a reaction moves only the net change, as a fixed one does") {
  for (const std::string timing : {"delay = 'fixed(1)'", "at = [1, 2]"}) {
    const std::string toml = net("C = 1, D = 0",
                                 "divide = { reaction = 'C -> n C', " + timing +
                                     " }\n"
                                     "die = { reaction = 'C -> D', delay = 'fixed(1.5)' }",
                                 "parameters.n = 2\nrun = { until = 2, every = 1 }");
    const Paths swept = run("sweep.grid.n = [2]\n" + toml);
    CHECK(swept.path("D") == Values{0, 0, 1});
    CHECK(swept.path("C") == run(toml).path("C"));
  }
  CHECK_THROWS_WITH(run(net("C = 1", "divide = { reaction = 'C -> n C', delay = 'fixed(1)' }",
                            "parameters.n = 2\nsweep.grid.n = [0, 2]\nrun.until = 1")),
                    ContainsSubstring("own token stays"));
}

TEST_CASE("terms of a reaction that meet in some instances add up in those") {
  // Each instance fires once. X[1] is needed twice where i is 1, and X[3] is given back where i is 3.
  const std::string toml = net("X = { for = 'i in s', initial = 10 }",
                               "a = { for = 'i in s', reaction = 'X[1] + X[i] -> X[3] + n X[i] + X[4 - i]', at = 'i' }",
                               "sets.s = '1..3'\nparameters.n = 1\nsweep.grid.n = [2]\nrun = { times = [1, 2, 3] }");
  CHECK(run(toml, any_driver()).path("X") == Values{10, 10, 12, 9, 12, 13, 9, 12, 15});
}

TEST_CASE("`do` sees a derived parameter that another transition has changed, and a loop's `let` ends with it") {
  const std::string toml =
      net("X = 0", R"(a = { at = 1, do = ["p = 5"], priority = 1 }
      b = { at = [1, 2], do = ["let n = 1", "for i in s: let n = 100; X += n", "X += q + n"] }
      c = { at = 3, do = ["X = q; p = 1; X += q"] })",
          "sets.s = '1..2'\nparameters = { p = 1, r = '2 * p', q = 'r + 1' }\nrun.times = [1, 2, 3]");
  CHECK(run(toml, any_driver()).path("X") == Values{212, 424, 14});
  CHECK(run(toml, "tau").path("X") == Values{212, 424, 14});
}

TEST_CASE("check shows a law as it was written, and what that comes to") {
  const auto shown = [](const std::string& law) {
    return compiled(described(net("X = 1", "a = { reaction = 'X ->', delay = '" + law + "' }")))->explain();
  };
  CHECK_THAT(shown("lognormal(mean=3, sd=2)"),
             ContainsSubstring("lognormal(mean=3, sd=2)\n") &&
                 ContainsSubstring("which is lognormal(mu=0.91475, sigma=0.606403), with mean 3\n"));
  CHECK_THAT(shown("gamma(shape=2, scale=3)"), ContainsSubstring("gamma(shape=2, scale=3), with mean 6\n"));
  CHECK_THAT(shown("mixture(weights=[1, 2], laws=[fixed(X), exponential(mean=4)])"),
             ContainsSubstring("mixture(weights=[1, 2], laws=[fixed(X), exponential(mean=4)]), with mean 3, at first"));
  CHECK_THAT(shown("ph(alpha=[1, 0], A=[[-2, 2], [0, -2]])"),
             ContainsSubstring("ph(alpha=[1, 0], A=[[-2, 2], [0, -2]])\n") && ContainsSubstring("SCV 0.5"));
}

TEST_CASE("a delay that only puts its token back gets a warning, and a token that goes round is new") {
  const std::string fail = "fail = { reaction = 'Up ->', delay = 'fixed(1.5)' }\n";
  const Paths idle = run(net("Up = 1", fail + "renew = { reaction = 'Up -> Up', delay = 'fixed(1)' }"));
  CHECK(idle.last("Up")[0] == 0);
  CHECK_THAT(idle.model->warnings.at(0), ContainsSubstring("'renew'") && ContainsSubstring("another place"));
  const Paths renewed = run(net("Up = 1, New = 0", fail + "renew = { reaction = 'Up -> New', delay = 'fixed(1)' "
                                                          "}\nback = { reaction = 'New -> Up', immediate = true }"));
  CHECK(renewed.last("Up")[0] == 1);
  CHECK(renewed.model->warnings.empty());
}

TEST_CASE("a rate that has its inputs as factors gets a warning") {
  const auto warnings = [](const std::string& keys) {
    return compiled(described(net("S = 9, I = 1", "a = { reaction = 'S + I -> 2 I', " + keys + " }")))->warnings;
  };
  CHECK_THAT(warnings("rate = '0.3 * S * I / 10'").at(0),
             ContainsSubstring("m.toml:4: transition 'a'") && ContainsSubstring("`hazard`"));
  CHECK(warnings("hazard = '0.3 * S * I / 10'").empty());
  CHECK(warnings("rate = '0.3 / (S + I)'").empty());
}

TEST_CASE("a table of values goes by its header, whatever the order of its columns") {
  const std::string table =
      GENERATE("kind,x,y\np,1,2\nq,3,4", "y,kind,x\n2,p,1\n4,q,3", "note,side,X,kind\n,x,1,p\n,y,2,p\n,x,3,q\n,y,4,q");
  const std::string toml = net("X = { for = 'k in kind, s in side', file = 'x.csv' }", "",
                               "sets = { kind = ['p', 'q'], side = ['x', 'y'] }\nrun.times = [1]");
  CHECK(run(read_model(ModelFiles{"m.toml", {{"m.toml", toml}, {"x.csv", table}}})).path("X") == Values{1, 2, 3, 4});
}
