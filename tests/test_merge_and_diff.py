"""Adding profiles up and setting them side by side."""
import json
import os
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from harness import calls, folded, refusal, report, tare
from profiles import MS, SAMPLED_ONLY, Profile, index, shop

RUST = "_ZN5sheet4eval17h{}E"


def merged(*profiles):
    names = [profile.save(f"{number}.data") for number, profile in enumerate(profiles)]
    return tare("merge", "-o", "tare.data", *names)


def changes(old, new, *flags):
    shown = tare("diff", "--json", *flags, old.save("old.data"), new.save("new.data")).stdout
    return json.loads(shown)["functions"]


def counts(rows):
    return sorted((row["symbol"], row["old"]["calls"], row["new"]["calls"]) for row in rows)


def flat(build_id, *functions, **options):
    """Each function is a symbol, its source file and its calls."""
    profile = Profile(build_id=build_id, **options)
    for key, (symbol, file, count) in enumerate(functions):
        profile.function(symbol, file=file, key=str(key))
        profile.call(str(key), count, count * MS)
    return profile


def test_merge_adds_every_table():
    one = shop()
    one.add("counters", "messages", 2 * 21)
    one.add("states", "gc", index(1), 5 * MS, 4)
    merged(one, one, one)
    assert folded() == {path: 3 * count for path, count in folded("0.data").items()}
    total = report()
    rows = {row["symbol"]: row for row in total["functions"]}
    assert (rows["serve"]["self_ns"], rows["serve"]["latency"]["count"]) == (150 * MS, 300)
    assert (total["waits"][0]["ns"], total["lines"][0]["samples"]) == (1500 * MS, 750)
    assert total["counters"] == {"messages": 63}
    flusher, = (thread for thread in total["threads"] if thread["type"] == "flusher")
    assert flusher["os_ns"]["io"] == 1500 * MS
    assert flusher["states"] == {"gc": {"ns": 15 * MS, "entries": 12}}
    assert [call["ns"] // MS for call in total["slowest"]] == [200] * 3 + [1] * 3


def test_merge_converts_between_clock_rates():
    merged(shop(), shop(frequency=2 * 10**9))
    assert report("--limit=1")["functions"][0]["self_ns"] == 450 * MS


def test_the_spread_survives_a_second_merge():
    merged(shop(parse_ns=100 * MS), shop(parse_ns=800 * MS))
    tare("merge", "-o", "tare.data", shop().save("third.data"), "tare.data")
    parse, = (row for row in report()["spread"] if row["symbol"] == "parse")
    assert [parse[key] for key in ("min_ns", "mean_ns", "max_ns", "max_in")] == \
        [100 * MS, 400 * MS, 800 * MS, "1.data"]
    assert "100 ms 400 ms 800 ms 2.00 parse 1.data" in " ".join(tare("report").stdout.split())


def test_a_thousand_inputs_add_only_a_row_each():
    profile = Profile()
    for number in range(500):
        profile.call(f"f{number}", 1, MS)
    tare("merge", "-o", "sum.data", *[profile.save()] * 1000)
    assert calls("sum.data")["f7"] == 1000
    assert os.path.getsize("sum.data") < 3 * os.path.getsize("tare.data") + 30 * 1000


def test_one_build_merges_by_address():
    same = flat("aa", ("step", None, 1), ("step", None, 10), (None, None, 100))
    assert merged(same, same).stderr == ""
    assert sorted(row["calls"] for row in report()["functions"]) == [2, 20, 200]


def test_other_builds_merge_by_name_and_file():
    old = flat("aa", ("step", "/x/a.c", 1), ("step", "/x/b.c", 10), ("twin", None, 3),
               ("twin", None, 4), (None, None, 100), ("f", None, 1000))
    new = flat("bb", ("f.isra.0", None, 1000), ("step", "/y/b.c", 10), ("step", "/y/a.c", 1),
               ("twin", None, 5), (None, None, 101))
    assert "stay apart" in merged(old, new).stderr
    assert sorted(row["calls"] for row in report()["functions"]) == [2, 3, 4, 5, 20, 100, 101, 2000]
    assert "stay apart" in report()["notes"][0]


@pytest.mark.parametrize("command", [["merge", "-o", "out.data"], ["diff"]])
def test_other_clocks_and_damage_are_named(command):
    good = shop().save("good.data")
    assert "ticks.data the ticks clock" in \
        refusal(*command, good, shop(clock="ticks").save("ticks.data"))
    Path("cut.data").write_bytes(Path(good).read_bytes()[:-9])
    assert "cut.data" in refusal(*command, good, "cut.data")
    assert not Path("out.data").exists()


@pytest.mark.parametrize("count, ms, cause", [
    (3000, 900, "called more often"), (500, 150, "called less often"),
    (1000, 600, "slower per call"), (1000, 100, "faster per call"),
    (2000, 1200, "more calls, each slower"), (1000, 310, "within noise")])
def test_diff_leads_with_the_change_and_its_cause(count, ms, cause):
    first = changes(shop(), shop(count, ms * MS))[0]
    assert (first["symbol"], first["cause"]) == ("parse", cause)
    assert (first["new"]["calls"], first["new"]["self_ns"]) == (count, ms * MS)
    assert cause in tare("diff", "old.data", "new.data").stdout


def test_diff_sees_through_suffixes_hashes_and_a_renamed_program():
    old = flat("aa", ("f", "old.c", 1), (RUST.format("0123456789abcdef"), None, 2),
               ("gone", None, 3), module="/bin/old")
    new = flat("bb", ("f.isra.0", "new.c", 4), ("f.constprop.1", "new.c", 5),
               (RUST.format("fedcba9876543210"), None, 6), ("fresh", None, 7), module="/bin/new")
    assert counts(changes(old, new)) == [(RUST.format("fedcba9876543210"), 2, 6), ("f", 1, 9),
                                         ("fresh", 0, 7), ("gone", 3, 0)]
    shown = tare("diff", "--limit=1", "old.data", "new.data").stdout
    assert "and 3 more" in shown
    assert "appeared: fresh" in shown and "vanished: gone" in shown


def test_diff_keeps_namesakes_apart():
    def steps(build_id, *files):
        return flat(build_id, ("step", files[0], 1), ("step", files[1], 2))

    assert counts(changes(steps("aa", "a.c", "b.c"), steps("bb", "b.c", "a.c"))) == \
        [("step", 1, 2), ("step", 2, 1)]
    assert len(changes(steps("aa", None, None), steps("aa", None, None))) == 2
    assert len(changes(steps("aa", None, None), steps("bb", None, None))) == 4
    assert "4 functions are unnamed or ambiguous" in tare("diff", "old.data", "new.data").stdout


def test_markdown_keeps_names_as_text():
    changes(flat("aa", ("a|<b>", None, 1)), flat("aa", ("a|<b>", None, 2)))
    shown = tare("diff", "--markdown", "--metric=calls", "old.data", "new.data").stdout
    assert "| --: | --: | --: | --: | :-- |\n| +1 | +100.0% | 1 | 2 | a\\|\\<b\\> |\n" in shown


def test_diff_takes_the_last_two_runs_unless_told_otherwise():
    for name, count in ("tare.data.old", 1000), ("tare.data", 2000), ("other.data", 5000):
        shop(count).save(name)
    assert "+1,000" in tare("diff").stdout
    assert "-3,000" in tare("diff", "other.data").stdout
    assert "choose one" in refusal("diff", "--json", "--html")


@pytest.mark.parametrize("state, cause", [("io", "waits longer per call"),
                                          (None, "machine was busier")])
def test_waiting_for_a_cpu_is_not_the_functions_fault(state, cause):
    old, new = Profile(), Profile()
    old.call("work", 10, 100 * MS)
    new.call("work", 10, 300 * MS, waiting=200 * MS, state=state)
    assert changes(old, new)[0]["cause"] == cause


def test_a_price_from_few_samples_proves_nothing_about_many_more_calls():
    old, new = Profile(), Profile()
    old.call("work", 10, 2 * MS)
    new.call("work", 1000, 400 * MS)
    assert changes(old, new)[0]["cause"] == "called more often"


def timed(*milliseconds, calls=1000):
    profile = Profile()
    for number, ms in enumerate(milliseconds):
        profile.call(f"f{number}", calls, round(ms * MS))
    return profile


def blamed(old, new, *flags):
    return [row["name"] for row in changes(old, new, *flags)
            if row["cause"] not in ("unchanged", "within noise", "moved with the whole run")]


def test_sampling_error_among_many_functions_blames_none():
    random = Random(1)
    shares = [1 / rank / 6 for rank in range(1, 200)]

    def drawn(pace=1.0, slowed=None):
        weights = [share * (2 if rank == slowed else 1) for rank, share in enumerate(shares)]
        samples = round(2000 * pace * sum(weights))
        hits = Counter(random.choices(range(len(shares)), weights, k=samples))
        return timed(*(hits[rank] for rank in range(len(shares))))

    assert sum(bool(blamed(drawn(), drawn(random.uniform(0.7, 1.4)))) for _ in range(20)) <= 1
    assert [blamed(drawn(), drawn(slowed=1)) for _ in range(5)] == [["f1"]] * 5


def test_a_run_that_is_slower_as_a_whole_is_no_functions_fault():
    assert blamed(timed(*[200] * 10), timed(*[400] * 10)) == []
    assert "typical function's time changed by +9" in tare("diff", "old.data", "new.data").stdout
    assert blamed(timed(*[200] * 10), timed(600, *[300] * 9)) == ["f0"]


def test_a_function_with_most_of_the_time_is_not_its_own_excuse():
    assert blamed(timed(900, 50, 50), timed(1800, 50, 50)) == ["f0"]
    assert blamed(timed(900), timed(1800)) == ["f0"]


def test_a_function_that_few_samples_found_has_not_appeared():
    new = timed(500)
    new.call("brief", 0, 2 * MS, flags=SAMPLED_ONLY)
    new.call("long", 0, 200 * MS, flags=SAMPLED_ONLY)
    assert blamed(timed(500), new) == ["long"]


def test_the_cpu_metric_ranks_without_waiting():
    new = timed(300)
    new.call("sleeper", 1, 900 * MS, waiting=900 * MS, state="sleep")
    assert changes(timed(100), new)[0]["name"] == "sleeper"
    assert changes(timed(100), new, "--metric=cpu")[0]["name"] == "f0"


def test_notes_that_differ_only_in_their_numbers_stand_once():
    inputs = [Profile(), Profile(), Profile()]
    for number, profile in enumerate(inputs):
        profile.add("notes", f"Process {number + 10} waited {number}.5 {'ms' if number else 's'}.")
        profile.add("notes", f"libv{number % 2}.so has no symbols.")
    merged(*inputs)
    assert report()["notes"] == [
        "Process 10 waited 0.5 s. (Likewise, with other numbers, in 2 more inputs.)",
        "libv0.so has no symbols.", "libv1.so has no symbols."]
