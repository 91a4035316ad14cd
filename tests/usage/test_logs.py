"""`catalog cost` and the two routes."""

import csv
import gzip
import io
import json
import statistics
import threading

import pytest

from catalog.api import cost as routes
from catalog.csv_cells import safe_cell
from catalog.usage import summary
from catalog.usage.request import MAX_BYTES
from tests.harness import TRUSTED, models_dev
from tests.usage.fixture import AT, chat

RATES = """<Envelope><Cube xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
<Cube time="2026-08-31"><Cube currency="USD" rate="1.25"/></Cube></Cube></Envelope>"""


@pytest.fixture
def priced(catalog):
    catalog.save("ecb", "2026-08-31", RATES.encode())
    listed = {"m": {"input": 2, "output": 10, "cache_read": 0.2}}
    catalog.sync("2026-01-01", models_dev(acme=listed, cortecs=listed), "--approve", TRUSTED)
    return catalog


def line(response=None, host="acme", **labels):
    return json.dumps({"host": host, "at": AT, "response": response or chat(), "labels": labels})


def log_of(*lines):
    return "".join(f"{text}\n" for text in lines).encode()


def parsed(text):
    return [json.loads(record) for record in text.splitlines()]


def summarised(catalog, *lines, options=(), code=0):
    return json.loads(
        catalog.run("cost", "-", "--summary", "--format", "json", *options, input=log_of(*lines), code=code).stdout
    )


def test_a_record_keeps_usage_labels_and_version_but_no_text(priced):
    response = chat(usage={"cost": "@"}, choices=[{"message": {"content": "secret answer"}}])
    text = line(response, team="a").replace('"@"', "0.01200000000000000000001")[:-1] + ', "prompt": "secret question"}'
    output = priced.run("cost", "-", input=log_of(text)).stdout
    [record] = parsed(output)
    assert (record["line"], record["total"], record["labels"], record["raw_usage"]["prompt_tokens"]) == (
        1,
        "0.012",
        {"team": "a"},
        1000,
    )
    assert record["version"] and record["revision"] and "secret" not in output
    assert record["reported"]["amount"] == "0.01200000000000000000001" and '"cost":0.01200000000000000000001' in output


def test_a_bad_line_gives_an_error_record_and_the_rest_goes_on(priced):
    deep = '{"response": {"usage": ' + "[" * 5000 + "]" * 5000 + "}}"
    long = " " * MAX_BYTES + line()
    data = (
        log_of(line(), "{oops", "", line(chat(-1), team="a"), deep, "[]", long) + b'{"host": "\xff"}\n' + log_of(line())
    )
    result = priced.run("cost", "-", input=data, code=1)
    records = parsed(result.stdout)
    assert [(r["line"], r["status"]) for r in records] == [
        (1, "priced"),
        *[(n, "error") for n in (2, 4, 5, 6, 7, 8)],
        (9, "priced"),
    ]
    assert "prompt_tokens" in records[2]["error"] and records[2]["labels"] == {"team": "a"}
    assert "nested" in records[3]["error"] and "32 MiB" in records[5]["error"] and "UTF-8" in records[6]["error"]
    assert "6 lines could not be read" in result.stderr


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda b: b"\xef\xbb\xbf" + b.replace(b"\n", b"\r\n") + b" \r\n",
        lambda b: b.replace(b"\n", b"\r")[:-1],
    ],
)
def test_a_log_as_people_save_it(priced, tmp_path, save):
    clean = log_of(line(team="é"), line())
    (tmp_path / "calls").write_bytes(save(clean))
    assert priced.run("cost", tmp_path / "calls").stdout == priced.run("cost", "-", input=clean).stdout


def test_counts_that_were_logged_with_a_point_or_as_text(priced):
    lines = (line(chat(1000.0, 1000.0)), line(chat(usage={"prompt_tokens": "1000"})), line(chat(1000.5)))
    records = parsed(priced.run("cost", "-", input=log_of(*lines), code=1).stdout)
    assert [record.get("total") for record in records] == ["0.012", "0.012", None]


def test_a_gzip_file_that_was_cut_short_says_so(priced):
    data = gzip.compress(log_of(*[line(n=n) for n in range(500)]))[:-100]
    first, *_, last = parsed(priced.run("cost", "-", input=data, code=1).stdout)
    assert first["total"] == "0.012" and "cannot be read from here on" in last["error"]


def test_a_record_without_a_date_is_an_estimate(priced):
    lines = [json.dumps({"host": "acme", "response": response}) for response in (chat(), chat(created=1_790_000_000))]
    assert [r["flags"] for r in parsed(priced.run("cost", "-", input=log_of(*lines)).stdout)] == [["no_date"], []]


def test_a_summary(priced):
    cut = {"choices": [{"finish_reason": "length"}]}
    found = summarised(
        priced,
        line(chat(made={"reasoning_tokens": 1000}, **cut), unit="a"),
        line(chat(made={"reasoning_tokens": 200}, usage={"cost": 0.02}), unit="a"),
        line(chat(made={"reasoning_tokens": 0}), unit="a"),
        line(chat(10_000, sent={"cached_tokens": 8000})),
        line(unit="b", success=False),
    )
    [group] = found["groups"]
    buckets = {"input": "0.012", "cache_read": "0.0016", "cache_write": "0", "output": "0.038", "reasoning": "0.012"}
    assert group["amounts"] == [
        {
            "currency": "USD",
            "total": "0.0636",
            "buckets": buckets | {"other": "0"},
            "reported": "0.02",
            "best_known": "0.0716",
            "per_successful_unit": "0.0358",
        }
    ]
    assert (group["key"], group["calls"], group["complete"]) == ({"host": "acme", "model": "m"}, 5, True)
    assert (group["reasoning_share"], group["reasoning_median"], group["reasoning_p95"]) == (0.4, 200, 1000)
    assert (group["cut_off_share"], group["successful_units"]) == (0.2, 2)
    assert found["all"] == group | {"key": {}}


def test_a_total_that_lacks_a_call_says_so(priced):
    lines = (
        line(team="a"),
        line(chat(model="nope", usage={"cost": 1}), team="a"),
        line({"model": "m"}, team="b"),
        line(),
    )
    a, b, unlabelled = summarised(priced, *lines, options=("--by", "team"))["groups"]
    assert (a["complete"], a["best_known_complete"], a["unpriced"], a["amounts"][0]["best_known"]) == (
        False,
        True,
        1,
        "1.012",
    )
    assert (b["complete"], b["pending"], b["amounts"]) == (False, 1, [])
    assert (unlabelled["key"], unlabelled["complete"]) == ({"team": None}, True)
    table = priced.run("cost", "-", "--by", "team", input=log_of(*lines))
    assert "0.024+" in table.stdout and "Incomplete" in table.stdout and "1 unpriced, 1 pending" in table.stderr
    assert not summarised(priced, line(), "{", code=1)["all"]["complete"]


def test_currencies_are_only_added_after_conversion(priced):
    lines = (line(), line(chat(usage={"cost": 10_000}), host="cortecs"))
    apart = summarised(priced, *lines)["all"]["amounts"]
    assert [(a["currency"], a["total"], a["best_known"]) for a in apart] == [
        ("EUR", None, "0.01"),
        ("USD", "0.024", "0.012"),
    ]
    assert all(a["per_successful_unit"] is None for a in apart)
    [dollars] = summarised(priced, *lines, options=("--currency", "usd"))["all"]["amounts"]
    assert (dollars["total"], dollars["best_known"]) == ("0.024", "0.0245")


def test_percentiles_and_units_stay_exact_beyond_what_is_held_in_memory(priced):
    tokens = [n * n % 7919 for n in range(14_000)]
    lines = [line(chat(1, 8000, made={"reasoning_tokens": t}), unit=n % 9000, half=n % 2) for n, t in enumerate(tokens)]
    found = summarised(priced, *lines, options=("--by", "half"))
    assert (found["all"]["reasoning_median"], found["all"]["reasoning_p95"]) == (
        statistics.median(tokens),
        sorted(tokens)[13_299],
    )
    assert [group["successful_units"] for group in (found["all"], *found["groups"])] == [9000, 4500, 4500]


def test_too_many_groups_are_refused(priced, monkeypatch):
    monkeypatch.setattr(summary, "MAX_GROUPS", 2)
    result = priced.run("cost", "-", "--by", "id", input=log_of(*[line(id=n) for n in range(3)]), code=2)
    assert "fewer values" in result.stderr


def test_csv_cells_are_never_formulas(priced):
    data = log_of(line(chat(model="=1+1"), team="@x"), line(team="@x"), "{")
    records = list(csv.DictReader(io.StringIO(priced.run("cost", "-", "--format", "csv", input=data, code=1).stdout)))
    assert [(r["status"], r["model"], r["total"]) for r in records] == [
        ("unpriced", "'=1+1", ""),
        ("priced", "m", "0.012"),
        ("error", "", ""),
    ]
    [group] = csv.DictReader(
        io.StringIO(priced.run("cost", "-", "--by", "team", "--format", "csv", input=data, code=1).stdout)
    )
    assert (group["team"], group["total"], group["complete"], group["calls"]) == ("'@x", "0.012", "false", "2")
    assert [safe_cell(text) for text in ("-1", " +1", "\tx", "a=b", "")] == ["'-1", "' +1", "'\tx", "a=b", ""]


def test_the_command_asks_a_running_catalog(priced):
    url = str(priced.serve(local=False).base_url)
    assert "needs a token" in priced.run("cost", "-", "--url", url, input=b"", code=1).stderr
    priced.env |= {
        "CATALOG_TOKEN": priced.token("app", "reader"),
        "CATALOG_URL": url,
        "CATALOG_DATABASE_URL": "sqlite://",
    }
    assert parsed(priced.run("cost", "-", input=log_of(line())).stdout)[0]["total"] == "0.012"


def test_the_route_for_one_call(priced):
    server = priced.serve()
    for padding in ("", "x" * 2**21):
        answer = server.post("/v1/cost", content=line(chat(text=padding), team="a")).json()
        assert (answer["status"], answer["total"], answer["labels"]) == ("priced", "0.012", {"team": "a"})
    stream = {"host": "acme", "at": AT, "currency": "EUR", "stream": f"data: {json.dumps(chat())}\n\n"}
    assert server.post("/v1/cost", json=stream).json()["total"] == "0.0096"
    unpriced = server.post("/v1/cost", content=line(chat(model="nope")))
    assert (unpriced.status_code, unpriced.json()["total"]) == (200, None)
    assert {"/v1/cost", "/v1/cost/batch"} <= server.get("/schema/openapi.json").json()["paths"].keys()


def test_the_route_refuses_what_it_cannot_read(priced, monkeypatch):
    server = priced.serve()
    for body, cause in (
        ("", "not a JSON"),
        ('{"servce": "batch"}', "servce"),
        ("{}", "exactly one"),
        ("[" * 9999, "not a cost"),
    ):
        answer = server.post("/v1/cost", content=body)
        assert answer.status_code == 400 and cause in answer.json()["detail"]
    monkeypatch.setattr(routes, "MAX_BYTES", 2**20)
    too_large = server.post("/v1/cost", content=b" " * (2**20 + 1))
    assert too_large.status_code == 413 and "1 MiB" in too_large.json()["detail"]


def test_the_batch_route_answers_as_the_command_does(priced):
    server, data = priced.serve(), log_of(*[line(n=n) for n in range(1000)], "{", line(chat(model="nope")))
    answer = server.post("/v1/cost/batch?currency=eur", content=data)
    assert answer.headers["content-type"].startswith("application/x-ndjson")
    assert answer.text == priced.run("cost", "-", "--currency", "EUR", input=data, code=1).stdout
    assert server.post("/v1/cost/batch", content=b"\n" * 200_001).status_code == 413
    assert (
        server.post("/v1/cost/batch", content=gzip.compress(data), headers={"content-encoding": "gzip"}).status_code
        == 400
    )


def test_other_requests_are_answered_while_a_batch_runs(priced, monkeypatch):
    running, answered, price_lines = threading.Event(), threading.Event(), routes.records

    def slowly(*arguments):
        running.set()
        assert answered.wait(30)
        yield from price_lines(*arguments)

    monkeypatch.setattr(routes, "records", slowly)
    server, answers = priced.serve(), []
    batch = threading.Thread(target=lambda: answers.append(server.post("/v1/cost/batch", content=log_of(line()))))
    batch.start()
    assert running.wait(30) and server.post("/v1/cost", content=line()).json()["total"] == "0.012"
    answered.set()
    batch.join()
    assert answers[0].json()["total"] == "0.012"
