import re

from hypothesis import given
from hypothesis import strategies as st

from world.scout import coverage


def lcov(path, hits):
    return (
        f"SF:{path}\n" + "".join(f"DA:{line},{count}\n" for line, count in hits.items()) + "end_of_record\n"
    )


def cobertura(path, runs):
    lines = (
        "".join(f'<line number="{line}" hits="{count}"/>' for line, count in hits.items()) for hits in runs
    )
    classes = "".join(f'<class filename="{path}"><lines>{each}</lines></class>' for each in lines)
    return (
        f"<coverage><packages><package><classes>{classes}</classes></package></packages></coverage>".encode()
    )


def test_only_busy_code_of_the_projects_own_counts_and_the_busier_is_stronger(tree_of):
    busy = ["busy.py", "busier.py", "covered.py", "tests/test_a.py", "vendor/a.py"]
    versions = [dict.fromkeys(busy, f"{number}\n") for number in range(3)]
    tree = tree_of({"quiet.py": "1\n"}, *versions, {"busier.py": "3\n"})
    report = "".join(lcov(path, {1: int(path == "covered.py")}) for path in [*busy, "quiet.py", "gone.py"])

    found = {each.path: each for each in coverage.from_lcov(tree, report, "/bench/1")}

    assert found.keys() == {"busy.py", "busier.py"}
    assert found["busier.py"].strength > found["busy.py"].strength
    assert "4 recent commits" in found["busier.py"].evidence


def test_a_line_is_uncovered_if_no_record_ran_it_in_either_format(tree_of):
    tree = tree_of({"cart.py": "1\n" * 12})

    @given(
        st.lists(st.dictionaries(st.integers(1, 12), st.integers(0, 2), min_size=1), min_size=1, max_size=3)
    )
    def compare(runs):
        measured = {line for hits in runs for line in hits}
        missed = {line for line in measured if not any(hits.get(line) for hits in runs)}

        found = coverage.from_lcov(tree, "".join(lcov("cart.py", hits) for hits in runs), "/bench/1")

        gaps = [gap for each in found for gap in re.findall(r"(\d+)(?:-(\d+))?", each.evidence)]
        named = {line for first, last in gaps for line in range(int(first), int(last or first) + 1)}
        assert named & measured == missed
        assert coverage.from_cobertura(tree, cobertura("cart.py", runs), "/bench/1") == found

    compare()
