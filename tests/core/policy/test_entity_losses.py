"""Merging occurrences, and keeping what pages have stopped saying."""

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.occurrence import WHOLE, Loss, PageVersion
from crawlerproj.core.policy.entity_losses import entity_losses, is_too_many, updated, without
from crawlerproj.core.policy.entity_merge import field_changes, merged, missing_paths, sources

leaves = st.sampled_from(["a", "b", 0, ["c"]])
names = st.sampled_from("xyz")
fields = st.dictionaries(names, leaves | st.dictionaries(names, leaves, min_size=1), min_size=1)


def read(old, values, serial, url="/a"):
    found = None if values is None else Entity("e", "t", url, values, {}, "c")
    return updated(old, found, PageVersion(serial, f"h{serial}", None), Loss(serial, "changed"))


@given(st.lists(fields | st.none(), min_size=1, max_size=5), fields)
def test_nothing_is_lost_before_the_guard_agrees_and_then_the_page_is_all_that_is_left(
    later, first
):
    occurrence = read(None, first, 1)
    for serial, values in enumerate(later, 2):
        before, occurrence = occurrence, read(occurrence, values, serial)
        assert not list(missing_paths(before.entity.fields, occurrence.entity.fields))
        assert read(occurrence, values, serial + 1) == occurrence
    left = without(occurrence, occurrence.losses)
    assert (left and left.entity.fields) == later[-1]
    assert bool(entity_losses([occurrence])) == bool(occurrence.losses)


@given(st.lists(fields, min_size=2, max_size=4), st.randoms())
def test_a_merge_does_not_depend_on_the_order(pages, chance):
    occurrences = [read(None, values, n // 2, f"/{n}") for n, values in enumerate(pages)]
    assert merged(chance.sample(occurrences, len(pages))) == merged(occurrences)


def test_the_latest_value_wins_although_the_other_page_changed_later():
    listed = read(None, {"price": 100, "name": "Desk", "stock": 3}, 1, "/list")
    own = read(read(None, {"price": 100}, 1, "/desk"), {"price": 80}, 2, "/desk")
    listed = read(listed, {"price": 100, "name": "Desk", "stock": 2}, 3, "/list")
    assert merged([listed, own]).fields == {"price": 80, "name": "Desk", "stock": 2}
    assert {k: v.version_of(k).hash for k, v in sources([listed, own]).items()} == {
        "price": "h2",
        "name": "h1",
        "stock": "h3",
    }


def test_only_what_no_other_page_gives_is_a_loss():
    listed = read(None, {"name": "Leeds"}, 1, "/list")
    own = read(None, {"name": "Leeds", "offer": {"price": 5, "unit": "kg"}}, 1)
    assert list(entity_losses([listed, read(own, None, 2)])) == ["offer"]
    assert list(entity_losses([listed, read(own, {"offer": {"unit": "g"}}, 2)])) == ["offer.price"]
    assert list(entity_losses([read(listed, None, 2), read(own, None, 2)])) == [WHOLE]
    assert field_changes(own.entity, listed.entity) == {
        "offer": {"before": {"price": 5, "unit": "kg"}, "after": None}
    }


def test_a_default_hides_no_loss_and_beats_no_real_value():
    def with_default(old, value):
        found = Entity("e", "t", "/b", {"name": "Leeds", "phone": value}, {}, "c")
        return updated(old, found, PageVersion(2, "h2", None), Loss(2, "changed"), {"phone"})

    real, bare = read(None, {"phone": "0113"}, 1), with_default(None, "none")
    held = with_default(real, "none")
    assert (held.entity.fields["phone"], list(held.losses)) == ("0113", ["phone"])
    assert merged([real, bare]).fields["phone"] == "0113"
    assert with_default(bare, "n/a").entity.fields["phone"] == "n/a"


def test_the_share_and_its_floor():
    cases = [(4, 4, 10), (5, 50, 10), (5, 49, 10), (1, 1000, 0), (9, 9, 100)]
    assert [is_too_many(*case) for case in cases] == [False, False, True, True, False]
