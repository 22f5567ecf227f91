"""Imported SBML and BioNetGen models do what their formats say, against exact answers."""

import re
from pathlib import Path

import numpy as np
import pytest

TIME = '<csymbol definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'


def mathml(term):
    """A tuple applies an operator, or a function if it starts with "@"."""
    if isinstance(term, tuple):
        head = f"<ci>{term[0][1:]}</ci>" if term[0].startswith("@") else f"<{term[0]}/>"
        return f"<apply>{head}{''.join(map(mathml, term[1:]))}</apply>"
    if isinstance(term, str):
        return term if term.startswith("<") else f"<ci>{term}</ci>"
    return f"<cn>{term}</cn>"


def math(term):
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{mathml(term)}</math>'


def listed(kind, items):
    return f"<listOf{kind}>{''.join(items)}</listOf{kind}>" if items else ""


def species(name, initial, amounts=True, boundary=False):
    return (
        f'<species id="{name}" compartment="V" initial{"Amount" if amounts else "Concentration"}="{initial}" '
        f'hasOnlySubstanceUnits="{amounts:d}" boundaryCondition="{boundary:d}" constant="false"/>'
    )


def reaction(name, reactants, products, law, reversible=False, local=None):
    def side(kind, names):
        return listed(kind, [f'<speciesReference species="{n}" stoichiometry="1" constant="true"/>' for n in names])

    parameters = listed("LocalParameters", [f'<localParameter id="k" value="{local}"/>'] if local else [])
    return (
        f'<reaction id="{name}" reversible="{reversible:d}">{side("Reactants", reactants)}{side("Products", products)}'
        f"<kineticLaw>{math(law)}{parameters}</kineticLaw></reaction>"
    )


def event(trigger, assignments, initial=False, persistent=True, trigger_values=True, priority=None, delay=None):
    text = f'<event useValuesFromTriggerTime="{trigger_values:d}">'
    text += f'<trigger initialValue="{initial:d}" persistent="{persistent:d}">{math(trigger)}</trigger>'
    text += f"<priority>{math(priority)}</priority>" if priority else ""
    text += f"<delay>{math(delay)}</delay>" if delay else ""
    items = [
        f'<eventAssignment variable="{name}">{math(value)}</eventAssignment>' for name, value in assignments.items()
    ]
    return text + listed("EventAssignments", items) + "</event>"


def sbml(*, k=1, **lists):
    lists["Compartments"] = ['<compartment id="V" size="10" constant="true"/>']
    lists["Parameters"] = [f'<parameter id="k" value="{k}" constant="false"/>', *lists.get("Parameters", [])]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model>\n'
        + "\n".join(listed(kind, items) for kind, items in lists.items())
        + "</model></sbml>"
    )


def run(clockrace, model, *arguments, replicates=4000):
    clockrace(
        "run", model, "--until", 3, "--every", 1, "-n", replicates, "--seed", 1, "-o", "out.h5", "--force", *arguments
    )
    return {name: values[0] for name, values in clockrace.arrays("out.h5").items() if values.ndim > 1}


def assert_mean(values, wanted):
    assert abs(values.mean() - wanted) <= 4.5 * values.std() / np.sqrt(values.size) + 1e-9


def test_concentrations_boundaries_locals_functions_and_rules(clockrace):
    product = f"<lambda><bvar><ci>a</ci></bvar><bvar><ci>b</ci></bvar>{mathml(('times', 'a', 'b'))}</lambda>"
    model = sbml(
        k=3,
        FunctionDefinitions=[f'<functionDefinition id="f">{math(product)}</functionDefinition>'],
        Species=[species("X", 0, amounts=False), species("Pool", 0.25, amounts=False, boundary=True)],
        Parameters=['<parameter id="time" constant="false"/>'],
        InitialAssignments=[f'<initialAssignment symbol="X">{math(("times", "k", 0.1))}</initialAssignment>'],
        Rules=[f'<assignmentRule variable="time">{math(("plus", "X", TIME))}</assignmentRule>'],
        Reactions=[
            reaction("feed", ["Pool"], ["X"], ("times", "V", "k", "Pool")),
            reaction("decay", ["X"], [], ("times", "V", ("@f", "k", "X")), local=0.5),
        ],
    )
    result = run(clockrace, clockrace.write("m.xml", model))
    assert (result["X"][:, 0] == 3).all() and (result["Pool"] == 2.5).all()
    assert_mean(result["X"][:, 2], 15 - 12 * np.exp(-1))
    np.testing.assert_allclose(result["time_"], result["X"] / 10 + np.arange(4))
    assert_mean(run(clockrace, "m.xml", "--set", "k=1", "--set", "decay_k=1")["X"][:, 2], 2.5 - 1.5 * np.exp(-2))


def test_a_reversible_reaction_keeps_its_noise_at_equilibrium(clockrace):
    model = sbml(
        Species=[species("A", 10), species("B", 10)], Reactions=[reaction("R", "A", "B", ("minus", "A", "B"), True)]
    )
    assert_mean((run(clockrace, clockrace.write("m.xml", model))["A"][:, 1] - 10) ** 2, 5 * (1 - np.exp(-4)))


def test_mathematics(clockrace):
    piece = mathml(1) + mathml(("lt", 1, "k", 2))
    piecewise = f"<piecewise><piece>{piece}</piece><otherwise>{mathml(7)}</otherwise></piecewise>"
    cases = [
        (("power", ("minus", "k"), 2), 9),
        (("power", ("power", 2, "k"), 2), 64),
        (("minus", 1, ("minus", "k", -1)), -3),
        (("divide", 12, ("times", "k", 2)), 2),
        (("root", "<degree><cn>3</cn></degree>", 27), 3),
        (("log", 1000), 3),
        (("log", "<logbase><cn>2</cn></logbase>", 8), 3),
        (("ln", "<exponentiale/>"), 1),
        (("rem", -7, "k"), -1),
        (("quotient", -7, "k"), -2),
        (("max", 1, "k", 2), 3),
        (("tanh", 0.5), np.tanh(0.5)),
        (("xor", "<true/>", ("gt", "k", 1), ("not", "<false/>")), 1),
        (("implies", "<true/>", ("neq", "k", 3)), 0),
        (piecewise, 7),
    ]
    model = sbml(
        k=3,
        Species=[species("A", 0)],
        Parameters=[f'<parameter id="y{i}" constant="false"/>' for i in range(len(cases))],
        Rules=[f'<assignmentRule variable="y{i}">{math(term)}</assignmentRule>' for i, (term, _) in enumerate(cases)],
    )
    result = run(clockrace, clockrace.write("m.xml", model), replicates=1)
    assert [result[f"y{i}"][0, 0] for i in range(len(cases))] == pytest.approx([value for _, value in cases])


AT_1, POSITIVE, ONE_MORE = ("geq", TIME, 1), ("gt", "A", 0), {"B": ("plus", "B", 1)}


@pytest.mark.parametrize(
    "events, a, b",
    [
        ([event(AT_1, {"A": "B", "B": "A"})], [1, 5, 5, 5], [5, 1, 1, 1]),
        ([event(("lt", ("times", 2, "k"), TIME), ONE_MORE)], [1] * 4, [5, 5, 6, 6]),
        ([event(POSITIVE, ONE_MORE)], [1] * 4, [6] * 4),
        ([event(POSITIVE, ONE_MORE, initial=True)], [1] * 4, [5] * 4),
        ([event(("geq", TIME, 0), ONE_MORE, initial=True)], [1] * 4, [5] * 4),
        ([event(("gt", TIME, 0), ONE_MORE, initial=True)], [1] * 4, [6] * 4),
        (
            [event(POSITIVE, ONE_MORE), event(AT_1, {"A": 0}), event(("eq", TIME, 2), {"A": 1})],
            [1, 0, 1, 1],
            [6, 6, 7, 7],
        ),
        ([event(AT_1, {"A": 9}, priority=2), event(AT_1, {"B": "A"}, priority=1)], [1, 9, 9, 9], [5, 1, 1, 1]),
        (
            [event(AT_1, {"A": 9}, priority=2), event(AT_1, {"B": "A"}, priority=1, trigger_values=False)],
            [1, 9, 9, 9],
            [5, 9, 9, 9],
        ),
        ([event(POSITIVE, {"B": 0}, delay=1.5), event(AT_1, {"A": 0})], [1, 0, 0, 0], [5, 5, 0, 0]),
        ([event(POSITIVE, {"B": 0}, delay=1.5, persistent=False), event(AT_1, {"A": 0})], [1, 0, 0, 0], [5] * 4),
    ],
    ids="swap threshold at_start true_before from_zero after_zero rearmed old new delayed cancelled".split(),
)
def test_events(clockrace, events, a, b):
    model = sbml(Species=[species("A", 1), species("B", 5)], Events=events)
    result = run(clockrace, clockrace.write("m.xml", model), replicates=8)
    assert (result["A"] == a).all() and (result["B"] == b).all()


def test_an_event_changes_a_rate(clockrace):
    model = sbml(Species=[species("X", 0)], Reactions=[reaction("R", [], "X", "k")], Events=[event(AT_1, {"k": 4})])
    assert_mean(run(clockrace, clockrace.write("m.xml", model))["X"][:, 3], 9)


def test_the_manuals_tokens_per_unit_and_additions(clockrace):
    added, scaled = re.findall(
        "```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/importing.md").read_text(), re.DOTALL
    )
    decay = [reaction("R", "X", [], ("times", "k", "X"))]
    for amount in (1e-18, 0.5):
        clockrace.write("model.xml", sbml(Species=[species("X", amount)], Reactions=decay))
        assert "tokens_per_unit" in clockrace("run", "model.xml", "--until", 1, "-o", "out.h5", status=2).stderr
    amount = run(clockrace, clockrace.write("m.toml", scaled), replicates=1000)["X"][:, 1]
    assert_mean(amount, 0.5 / np.e)
    assert_mean((amount - 0.5 / np.e) ** 2, 0.5 / np.e * (1 - 1 / np.e) / 602)
    clockrace.write("model.xml", sbml(Species=[species("X", 50)], Reactions=decay))
    assert_mean(run(clockrace, clockrace.write("m.toml", added))["doubled"][:, 1], 100 * np.exp(-0.2))


NETWORK = """
begin parameters
    1 kd    0.25  # Constant
    2 pairs 1
    3 start 2*pairs  # ConstantExpression
end parameters
begin functions
    1 feed() if(Stock>0&&kd>0,Stock*time(),0)
end functions
begin species
    1 M(b) start
    2 M(b!1).M(b!1) 0
    3 @cell::$Store() 3
    4 P() 0
    5 Q() 0
end species
begin reactions
    1 1,1 2 0.5*kd #_R1
    2 3,3 4 kd
    3 0 3,5 feed
end reactions
begin groups
    1 Free 1
    2 Units 1,2*2
    3 Stock 3
    4 Made 4
    5 Fed 5
    6 Nothing
end groups
"""


def test_bionetgen(clockrace):
    result = run(clockrace, clockrace.write("m.net", NETWORK))
    assert "X" not in result and "feed" not in result
    assert (result["Units"] == 2).all() and (result["Stock"] == 3).all() and (result["Nothing"] == 0).all()
    assert_mean(result["Free"][:, 2], 2 * np.exp(-0.5))
    assert_mean(result["Made"][:, 2], 0.25 * 3 * 2 * 2)
    assert_mean(result["Fed"][:, 2], 6)
    assert_mean(run(clockrace, "m.net", "--set", "kd=1", "--record", "X")["X"][:, 2, 0], 2 * np.exp(-2))


def test_bionetgen_in_other_units_approaches_its_rate_equations(clockrace):
    clockrace.write("m.net", NETWORK)
    result = run(clockrace, clockrace.write("m.toml", "import = 'm.net'\ntokens_per_unit = 2000"), replicates=10)
    final = [result[name][:, 2].mean() for name in ("Free", "Made", "Fed")]
    assert final == pytest.approx([2 / (1 + 0.25 * 2 * 2), 0.25 * 9 * 2, 6], rel=0.02)
