"""Numbered orders, their amendments, and what follows them."""

import json
import shutil
from dataclasses import replace

import pytest

from cocoascout import api
from cocoascout.core.errors import UserError
from cocoascout.field.log.events import Action
from cocoascout.field.rules import Rules
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import make_plot
from tests.results.flights import read_csv
from tests.results.folders import imported, lonlat, say, told

TERMS = Rules(rate_per_ha=50_000, currency="FCFA", reinspect_months=3, barrier_crop="<citrus>")
DETAILS = (("Code producteur", "C-7"), ("Village", "Kononfla"), ("Tél", "+225 07 08"), ("Name", "=1+1"))
HEAD = "id,verdict,date,trees"


@pytest.fixture
def order(folder, first):
    folder.redraw(plots=[replace(make_plot(farmer="Aya Konan"), details=DETAILS)], rules=TERMS)
    say(folder, first.id, Action.CONFIRMED)
    (order,), _ = folder.write_orders()
    return order


def state(folder, order):
    return ResultsFolder(folder.path).record.orders[order.number].state


def test_an_order_is_issued_once_and_printed_the_same_whatever_else_is_entered(run, folder, ids):
    say(folder, ids[0], Action.CONFIRMED)
    log = (folder.path / "field.sqlite").read_bytes()
    (due,) = api.work_orders(api.open_results(folder.path))
    assert (due.number, due.issued, (folder.path / "field.sqlite").read_bytes()) == (None, None, log)
    (first,) = json.loads(run("orders", folder.path, "--json").stdout)
    page = (folder.path / "orders-en.html").read_bytes()
    assert first["number"].encode() in page
    assert b"Suspects still to check: 2" in page
    assert first | {"number": None, "issued": None, "state": "due"} == due.to_json()
    say(folder, ids[1], Action.REJECTED)
    assert json.loads(run("orders", folder.path, "--json").stdout) == [first]
    assert (folder.path / "orders-en.html").read_bytes() == page
    assert [row["order"] for row in read_csv(folder.path / "log.csv") if row["kind"] == "ordered"] == [first["number"]]


def test_the_register_and_the_terms_reach_papers_and_tables_but_no_map(folder, order):
    folder.redraw(shared=True)
    page = (folder.path / "orders-en.html").read_text(encoding="utf-8")
    amount = 50 * round(1000 * order.hectares["removal"])
    for text in ("Village: Kononfla", "Tél: +225 07 08", "&lt;citrus&gt;", "3 months", f"{amount:,.0f} FCFA"):
        assert text in page.replace("\N{NO-BREAK SPACE}", ",")
    (row,) = read_csv(folder.path / "farmers.csv")
    assert (row["farmer"], row["Tél"], row["Name"], float(row["amount"])) == (
        "Aya Konan",
        "'+225 07 08",
        "'=1+1",
        amount,
    )
    (plot,) = api.plots_frame(folder.findings).to_dict("records")
    assert (plot["name"], plot["register_Name"], plot["Village"]) == ("Plot A", "=1+1", "Kononfla")
    assert 0 < plot["confirmed_removal_ha"] == order.hectares["removal"] < plot["removal_ha"]
    for name in ("map.html", "map-to-share.html", "survey.kml"):
        assert not [
            v for v in ("Kononfla", "+225 07", "citrus") if v in (folder.path / name).read_text(encoding="utf-8")
        ]


def test_later_verdicts_amend_cancel_and_bring_back_one_number(folder, order, ids):
    say(folder, ids[1], Action.CONFIRMED)
    assert f"Order {order.number} needs an amendment" in told(folder.findings.to_settle)
    assert not (folder.path / "orders-en.html").exists()
    (amended,), page = folder.write_orders()
    assert (amended.number, amended.amendment, len(amended.outbreaks)) == (order.number, 1, 2)
    assert "Amendment 1" in page.read_text(encoding="utf-8")
    for place_id in ids[:2]:
        say(folder, place_id, Action.REJECTED)
    assert (folder.write_orders(), state(folder, order)) == (([], None), "cancelled")
    assert f"Order {order.number} is cancelled" in told(folder.notices)
    assert read_csv(folder.path / "farmers.csv") == []
    say(folder, ids[1], Action.CONFIRMED)
    assert [(again.number, again.amendment) for again in folder.issue_orders()] == [(order.number, 2)]


def test_consent_does_not_cover_an_amendment_that_takes_more(folder, order, ids):
    imported(folder, HEAD, f"{order.number},Refusé,2026-03-01,")
    assert (state(folder, order), read_csv(folder.path / "farmers.csv")[0]["amount"]) == ("refused", "0.0")
    assert "The farmer has refused" in folder.write_orders()[1].read_text(encoding="utf-8")
    imported(folder, "Numéro,État,Date", f"{order.number.lower()},accepté,02/03/2026")
    assert state(folder, order) == "consented"
    say(folder, ids[1], Action.CONFIRMED)
    folder.issue_orders()
    assert state(folder, order) == "issued"


def test_felled_ground_is_never_ordered_again_and_no_verdict_cancels_it(folder, order, first):
    rows = [f"{first.id},felled,2026-11-30,81", f"{order.number},paid,2026-12-05,"]
    assert len(imported(folder, HEAD, *rows).work) == imported(folder, HEAD, *rows).repeated == 2
    assert folder.issue_orders() == []
    (work,), (visit,) = (read_csv(folder.path / name) for name in ("work.csv", "visits.csv"))
    assert (work["state"], work["felled"], work["trees_cut"], visit["due"]) == (
        "paid",
        "2026-11-30",
        "81",
        "2027-02-28",
    )
    inside, beside = (say(folder, "", Action.CONFIRMED, lonlat=lonlat(east, 20)).new_ids[0] for east in (-27, -10))
    (extra,) = folder.issue_orders()
    assert extra.number != order.number
    assert (extra.shares_ground_with(order), beside in {outbreak.id for outbreak in extra.outbreaks}) == (False, True)
    assert f"{inside} stands on ground that {order.number} should have cleared" in told(folder.findings.to_settle)
    say(folder, first.id, Action.REJECTED)
    folder.issue_orders()
    imported(folder, HEAD, f"{order.number},inspected,2027-03-01,", f"{order.number},replanted,2027-04-01,9")
    (farmer,) = read_csv(folder.path / "farmers.csv")
    assert (state(folder, order), float(farmer["paid"])) == ("replanted", order.amount())
    assert (float(farmer["felled_ha"]), read_csv(folder.path / "visits.csv")) == (order.printed_ha["removal"], [])


def test_a_felling_that_came_before_an_amendment_counts_for_the_first_paper(folder, ids, monkeypatch):
    say(folder, ids[0], Action.CONFIRMED)
    with monkeypatch.context() as patch:
        patch.setattr("cocoascout.field.log.draft.time.time", lambda: 1_740_000_000.0)
        (order,) = folder.issue_orders()
    say(folder, ids[1], Action.CONFIRMED)
    folder.issue_orders()
    imported(folder, HEAD, f"{order.number},felled,2025-03-01,")
    (rest,) = folder.issue_orders()
    assert folder.record.orders[order.number].version.hectares == order.hectares
    assert [outbreak.id for outbreak in rest.outbreaks] == [ids[1]]


def test_a_wrong_report_is_withdrawn_and_its_old_row_does_not_bring_it_back(run, folder, order):
    imported(folder, HEAD, f"{order.number},felled,2026-11-30,81")
    assert "Withdrawn: Felled" in run("orders", folder.path, "--undo", order.number).stderr
    imported(folder, HEAD, f"{order.number},felled,2026-11-30,81")
    assert state(folder, order) == "issued"
    head = f"{HEAD},_uuid,_validation_status"
    for review, expected in (("", "felled"), ("Not Approved", "issued"), ("", "issued")):
        imported(folder, head, f"{order.number},felled,2026-12-01,80,u1,{review}")
        assert state(folder, order) == expected


def test_a_report_on_no_order_refuses_the_whole_sheet(folder, order, ids):
    with pytest.raises(UserError, match=f'line 3: No order was issued for "{ids[1]}"'):
        imported(folder, HEAD, f"{ids[2]},rejected,,", f"{ids[1]},felled,,")
    assert folder.findings.places[ids[2]].status == "suspected"


@pytest.mark.parametrize("is_later_felled", [False, True])
def test_a_merge_cancels_the_later_of_two_orders_for_the_same_ground(run, folder, first, tmp_path, is_later_felled):
    say(folder, first.id, Action.CONFIRMED)
    other = ResultsFolder(shutil.copytree(folder.path, tmp_path / "other"))
    (earlier,), (later,) = folder.issue_orders(), other.issue_orders()
    imported(other, HEAD, f"{later.number},{'felled' if is_later_felled else 'refused'},,")
    kept, cancelled = (later, earlier) if is_later_felled else (earlier, later)
    for own, theirs in ((folder, other), (other, folder)):
        said = run("merge", own.path, theirs.path).stderr
        assert f"Order {cancelled.number} is cancelled: {kept.number} was issued" in said
        assert (state(own, cancelled), state(own, kept)) == ("cancelled", "felled" if is_later_felled else "refused")
    assert [order.number for order in folder.issue_orders()] == ([] if is_later_felled else [kept.number])
    assert folder.findings.to_settle == []
    assert f"recorded for {kept.number}" in told(imported(folder, HEAD, f"{cancelled.number},paid,,").warnings)


def test_a_contradiction_holds_an_order_and_does_not_cancel_it(folder, order, first, tmp_path):
    other = ResultsFolder(shutil.copytree(folder.path, tmp_path / "other"))
    say(other, first.id, Action.REJECTED)
    say(folder, first.id, Action.CONFIRMED, note="seen again")
    folder.merge(other.path)
    assert (folder.write_orders(), state(folder, order)) == (([], None), "issued")
    assert f"Order {order.number} is on hold" in told(folder.findings.to_settle)


def test_the_terms_are_optional_rules(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('rate_per_ha = 50000\ncurrency = "FCFA"\nreinspect_months = 3\nbarrier_crop = "<citrus>"\n')
    assert (read_rules(path), Rules().terms()) == (TERMS, {})
    path.write_text("barrier_crop = 3\n")
    with pytest.raises(UserError, match="text in quotes"):
        read_rules(path)
