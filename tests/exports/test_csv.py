import csv
import io

from catalog.exports.build import export
from catalog.pricing.times import moment
from tests.exports.support import NOW, entry, snapshot
from tests.support import price, rates


def lines(*entries):
    return export("csv", snapshot(*entries), NOW).body.decode().splitlines()


def test_each_rate_of_each_version_is_a_row():
    night = rates(
        context_from=200_001, service="batch", window="Mon 01:00-02:00,03:00-04:00", region="eu", input="2e-7"
    )
    later = {"2026-08-16T16:00Z": price(night, rates(variant="low", web_search="0.010"), currency="EUR")}
    listed = entry("acme/m", price(input=2), later, upstream="up", disputed_from=moment("2026-09-01"))
    old, new = (version.id for version in listed.versions)
    assert lines(listed, entry("acme/waiting")) == [
        "host,model,upstream,version,valid_from,valid_to,status,currency,"
        "meter,amount,per,unit,context_from,service,window,region,variant",
        f"acme,m,up,{old},2026-01-01T00:00:00Z,2026-08-16T16:00:00Z,approved,USD,input,2,1000000,token,0,standard,,,",
        f"acme,m,up,{new},2026-08-16T16:00:00Z,,disputed,EUR,web_search,0.01,1,search,0,standard,,,low",
        f"acme,m,up,{new},2026-08-16T16:00:00Z,,disputed,EUR,input,0.0000002,1000000,token,200001,batch,"
        '"Mon 01:00-02:00,03:00-04:00",eu,',
    ]


def test_names_never_become_formulas():
    listed = entry('+h/=SUM(1,"2")', price(rates(service="-s", region="=r", variant="@v", input=1)), upstream="@u")
    (row,) = csv.DictReader(io.StringIO("\n".join(lines(listed))))
    cells = [row[name] for name in ("host", "model", "upstream", "service", "region", "variant")]
    assert cells == ["'+h", '\'=SUM(1,"2")', "'@u", "'-s", "'=r", "'@v"]
