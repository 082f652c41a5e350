"""What both logs promise."""

import time
from contextlib import closing

import pytest

from ladderlog import Unavailable, Unsafe
from ladderlog.log.bookmarks import Bookmarks, Position
from ladderlog.log.log import BOOKMARKS, MATCHES, RESULTS, backwards, ledger, scan
from support.deployment import eventually

TOPIC = ledger("arena")


@pytest.fixture
def log(site):
    site.log.ensure(TOPIC)
    return site.log


def numbered(*numbers):
    return [(None, str(number).encode()) for number in numbers]


def values(log, start, end, topic=TOPIC, partition=0):
    return [value for run in scan(log, topic, partition, start, end) for value in run.values]


def test_a_topic_is_made_once(log):
    made = log.describe(TOPIC)
    log.ensure(TOPIC)
    assert log.describe(TOPIC) == made
    assert (made.partitions, log.bounds(TOPIC)) == (1, (0, 0))
    assert log.describe(ledger("other")) is None


def test_records_come_back_as_they_went_in(log):
    records = [(b"key", b"\x00\xff"), (None, b""), (b"", None), (None, bytes(900_000))]
    log.append(TOPIC, records)
    runs = list(scan(log, TOPIC, 0, *log.bounds(TOPIC)))
    assert [pair for run in runs for pair in zip(run.keys, run.values, strict=True)] == records
    assert [offset for run in runs for offset in run.offsets] == [0, 1, 2, 3]


def test_a_scan_keeps_to_its_range(log):
    log.append(TOPIC, numbered(*range(25_000)))
    assert values(log, 9_999, 20_001) == [value for _, value in numbered(*range(9_999, 20_001))]
    assert values(log, 5, 5) == []


def test_a_reader_keeps_to_its_limit_and_follows_appends(log):
    log.append(TOPIC, numbered(0, 1))
    with closing(log.reader(TOPIC, 0, 0)) as reader:
        assert reader.read(1, wait_s=10)[2:4] == ([b"0"], 1)
        assert reader.read(5, wait_s=10)[2:4] == ([b"1"], 2)
        assert reader.read(5, wait_s=0.2)[2:4] == ([], 2)
        log.append(TOPIC, numbered(2))
        assert reader.read(5, wait_s=10)[2:4] == ([b"2"], 3)
        assert reader.known_end() == 3


def test_records_of_one_key_keep_their_order(log):
    log.ensure(RESULTS)
    log.append(RESULTS, [(b"%d" % (at % 7), b"%d %03d" % (at % 7, at)) for at in range(700)])
    partitions = range(log.describe(RESULTS).partitions)
    found = [v for at in partitions for v in values(log, *log.bounds(RESULTS, at), RESULTS, at)]
    assert sorted(found, key=lambda value: value[0]) == sorted(set(found))
    assert len(found) == 700


def test_an_offset_past_the_end_is_refused(log):
    with pytest.raises(Unsafe):
        values(log, 5, 6)
    with pytest.raises(Unsafe, match="once reached offset 6"):
        values(log, 0, 6)


def test_offsets_and_times_lead_to_each_other(log):
    log.append(TOPIC, numbered(0, 1))
    time.sleep(0.005)
    log.append(TOPIC, numbered(2))
    first_ms, second_ms = log.time_before(TOPIC, 0, 2), log.time_before(TOPIC, 0, 3)
    assert time.time() - 60 < first_ms / 1000 < second_ms / 1000 <= time.time()
    times_ms = -1, first_ms + 1, second_ms, second_ms + 1
    assert [log.offset_at(TOPIC, 0, time_ms) for time_ms in times_ms] == [0, 2, 2, 3]
    assert log.time_before(TOPIC, 0, 0) is None


def test_a_later_writer_fences_the_one_before_it(log):
    log.ensure(MATCHES)
    first = log.fenced_writer(MATCHES, 0)
    first.commit(numbered(0, 1))
    second = log.fenced_writer(MATCHES, 0)
    assert values(log, *log.bounds(MATCHES), MATCHES) == [b"0", b"1"]
    with pytest.raises(Unavailable, match="taken over"):
        first.commit(numbered(2))
    second.commit(numbered(3))
    eventually(lambda: [value for _, value in backwards(log, MATCHES)] == [b"3", b"1", b"0"])


def test_prefixes_do_not_mix(log, site, new_site):
    other = new_site(**site.given | {"prefix": site.given["prefix"] + "-other"})
    assert other.log.describe(TOPIC) is None


def test_the_last_bookmark_stands_and_is_tied_to_its_topic(log):
    log.ensure(BOOKMARKS)
    info, early = log.describe(TOPIC), Bookmarks(log)
    for offset in (3, 9):
        Bookmarks(log).inputs.put("here", value=Position(info.id, offset))
    assert early.inputs.get("here") is None
    early.refresh()
    assert early.inputs.get("here").offset_in(TOPIC, info.id) == 9
    with pytest.raises(Unsafe, match="made anew"):
        early.inputs.get("here").offset_in(TOPIC, "another")
    early.inputs.put("here", value=None)
    assert Bookmarks(log).inputs.names() == []


def test_writers_of_other_numbers_do_not_fence_each_other(log):
    log.ensure(MATCHES)
    writers = [log.fenced_writer(MATCHES, number) for number in range(3)]
    for number, writer in enumerate(writers):
        writer.commit(numbered(number))
    assert values(log, 0, log.committed_end(MATCHES), MATCHES) == [b"0", b"1", b"2"]
