from harness.report.summary import Summary
from tests.report.runs import Reports, make_run, npu, result


def wrong(case, count=1, **fields):
    return result(case, "fail", f'output "o{count}" has {count} of 999 elements wrong', **fields)


def findings(path, results):
    return [(len(each.results), each.subject) for each in Summary.read(make_run(path, results)).findings]


def test_300_failures_with_one_cause_are_one_finding(tmp_path):
    results = [wrong(f"c{n}", n, kind=["uint8", "int8"][n >= 200]) for n in range(300)]
    assert findings(tmp_path, results) == [(300, "ADD (uint8, int8)")]


def test_another_operation_message_or_spread_of_devices_is_another_finding(tmp_path):
    results = [
        *(wrong(operation, operation=operation) for operation in ("ADD", "DIV", "MUL", "SUB")),
        result("shape", "fail", 'output "o" has shape [1], expected [2]'),
        wrong("float", kind="float32", device="gpu"),
    ]
    assert [count for count, _ in findings(tmp_path, results)] == [1] * 6


def test_a_diagnosis_or_a_widespread_message_joins_operations(tmp_path):
    results = [wrong(name, operation=name, diagnosis=("activation-dropped",)) for name in ("ADD", "MUL")]
    results += [result(f"c{n}", "crash", f"process {n} died at 0x{n}f", f"OP_{n}") for n in range(5)]
    results += [result(f"u{n}", "fallback", f"it leaves OP_{n} (int{n}) alone", f"OP_{n}") for n in range(3)]
    assert [count for count, _ in findings(tmp_path, results)] == [5, 2, 3]


def night(home, day, version, **statuses):
    results = [result(case, status, operation=case.upper()) for case, status in statuses.items()]
    return make_run(home / f"night{day}", results, devices={"npu": npu(version)}, started=f"2031-05-0{day}")


def test_a_failure_dates_from_the_start_of_its_present_spell(tmp_path):
    night(tmp_path, 1, "1.0", old="fail", back="fail", new="pass")
    night(tmp_path, 2, "1.0", old="lost", back="pass", new="pass")
    night(tmp_path, 3, "2.0", back="fail", new="pass")
    tonight = night(tmp_path, 4, "2.0", old="fail", back="fail", new="fail")
    night(tmp_path, 5, "3.0", old="pass", back="pass", new="pass")
    (tmp_path / "latest").symlink_to("night3")
    made = Reports(tonight, tmp_path)
    since = {each.case: made.summary.history.since([each]) for each in made.summary.results}
    assert since == {
        "old": "first seen in night1 (2031-05-01), on npu 1.0, the earliest run that has it",
        "back": "first seen in night3 (2031-05-03), on npu 2.0; "
        'since night2, its version was "1.0" and is now "2.0"',
        "new": "first seen in this run, on npu 2.0",
    }
    assert made.summary.history.since(made.summary.results) == f"{since['old']}; 1 of them began in this run"
    assert all(since["old"] in text for text in (made.screen, made.page, made.markdown, made.xml))
    assert [each["devices"][0]["passed"] for each in made.data["nights"]] == ["33.3%", "100%", "50.0%", "0%"]


def test_a_damaged_earlier_run_is_a_warning(tmp_path):
    (night(tmp_path, 1, "1.0", a="pass").path / "results.jsonl").write_text("{\n")
    (night(tmp_path, 2, "1.0", a="pass").path / "run.json").write_text("")
    made = Reports(night(tmp_path, 3, "1.0", a="pass"), tmp_path)
    assert made.screen.count("warning: left out of the history") == 2
    assert "holds no earlier run" in made.screen
    assert made.summary.is_green
