"""Files are copied, or named with the reason why not."""

import pytest

from switch_bridge.contract import Attachment
from switch_bridge.lanes import Patience
from tests.support.homeserver import MAX_UPLOAD
from tests.support.platforms import NOTES, PICTURE, ours, post_with

TRIES = 3


@pytest.fixture
def impatient(room, bridge, monkeypatch):
    patience = Patience(first_delay=0.01, longest_delay=0.02, failures_before_parking=TRIES)
    lanes = bridge.app.services.lanes
    for each in (lanes, lanes._runner):
        monkeypatch.setattr(each, "_patience", patience)


async def test_several_files_are_one_event_each_and_are_deleted_together(room, slack):
    ref = await slack.say("two files", files=[PICTURE, NOTES])
    await room.wait_for("notes.txt")
    picture, notes = await room.messages()
    assert (picture.body, picture.content["filename"], picture.content["msgtype"]) == (
        "two files",
        "chart.png",
        "m.image",
    )
    assert picture.content["info"] == {"mimetype": "image/png", "size": len(PICTURE.data), "w": 128, "h": 128}
    assert (notes.content["msgtype"], await room.user.download(notes.content["url"])) == (
        "m.file",
        NOTES.data,
    )
    groups = [message.content["com.switch.attachment_group"] for message in (picture, notes)]
    assert groups == [{"id": groups[0]["id"], "index": index, "total": 2} for index in (0, 1)]
    await room.say("about the second", thread=notes.id)
    assert (await post_with(slack, "about the second")).parent == ref
    await slack.delete(ref)
    for message in (picture, notes):
        await room.wait_until_gone(message.id)


async def test_a_reply_to_a_relayed_file_lands_in_its_thread(room, slack):
    event_id = await room.share(PICTURE)
    post = await post_with(slack, "", lambda post: post.files)
    assert (post.sender, post.text, post.files) == ("Ada", "", {"chart.png": PICTURE.data})
    await slack.say("nice chart", parent=post.ref)
    assert (await room.wait_for("nice chart")).thread == event_id


async def test_a_caption_too_long_for_the_file_follows_it(room, slack):
    words = [f"word{number}" for number in range(900)]
    await room.share(NOTES, " ".join(words))
    await post_with(slack, words[-1])
    file, *texts = slack.posts()
    assert (file.files, " ".join(post.text for post in texts).split()) == ({"notes.txt": NOTES.data}, words)


async def test_a_file_that_the_homeserver_refuses_is_disclosed_even_after_an_edit(room, slack):
    huge = Attachment(filename="huge.bin", mimetype="application/zip", data=bytes(MAX_UPLOAD + 1))
    ref = await slack.say("the dump", files=[huge])
    assert "[File not relayed: huge.bin: " in (await room.wait_for("the dump")).body
    assert (await post_with(slack, "Your file huge.bin did not reach Matrix")).parent == ref
    await slack.edit(ref, "the big dump")
    assert "[File not relayed: huge.bin: " in (await room.wait_for("the big dump")).body


async def test_a_file_over_the_bridges_limit_is_disclosed_both_ways(configured_room, bridge, slack):
    room, big = configured_room, Attachment(filename="big.bin", mimetype="text/plain", data=bytes(2**19 + 1))
    bridge.config["bridges"]["work"]["max_file_mib"] = 0.5
    await bridge.start()
    await slack.say("inbound", files=[big, NOTES])
    message = await room.wait_for("inbound")
    assert "big.bin: it is larger than the limit" in message.body
    assert message.content["filename"] == "notes.txt"

    event_id = await room.share(big, "outbound")
    assert (
        "[File not relayed: big.bin: it is larger than the limit" in (await post_with(slack, "outbound")).text
    )
    assert (await room.wait_for("Your file big.bin did not reach Slack")).parent == event_id


async def test_a_file_that_is_not_on_the_homeserver_is_disclosed(room, slack):
    for name, url in (("gone.png", "mxc://example.org/nothing"), ("elsewhere.png", "http://127.0.0.1:1/x")):
        await room.say(name, msgtype="m.image", url=url)
        assert (await post_with(slack, name)).text.startswith("[File not relayed: ")


async def test_a_file_so_large_that_the_homeserver_hangs_up_costs_no_text(room, slack):
    huge = Attachment(filename="huge.bin", mimetype="application/zip", data=bytes(15 * 2**20))
    await slack.say("the dump", files=[huge, NOTES])
    message = await room.wait_for("the dump")
    assert "huge.bin: it is larger than the limit of 1 MiB" in message.body
    assert message.content["filename"] == "notes.txt"


@pytest.mark.parametrize("status", [502, 503])
async def test_a_homeserver_that_takes_no_files_still_gets_the_text(proxy, room, impatient, slack, status):
    proxy.failing["/upload"] = (status, "M_UNKNOWN")
    await slack.say("the notes", files=[NOTES])
    assert "[File not relayed: notes.txt: " in (await room.wait_for("the notes")).body
    await post_with(slack, "Your file notes.txt did not reach Matrix")
    assert sum(path.endswith("/upload") for path in proxy.paths) == TRIES


async def test_a_homeserver_that_gives_out_no_files_holds_up_no_link(proxy, room, impatient, slack):
    proxy.failing["/download"] = (503, "M_UNKNOWN")
    await room.share(NOTES, "the notes")
    await room.say("next")
    await post_with(slack, "next")
    assert ours(slack)[0].startswith("the notes\n[File not relayed: notes.txt: ")


async def test_a_platform_that_takes_no_files_holds_up_no_link(room, impatient, slack):
    slack.fail("upload", *[503] * TRIES)
    event_id = await room.share(NOTES, "the notes")
    await room.say("next")
    await post_with(slack, "next")
    assert ours(slack)[0].startswith("the notes\n[File not relayed: notes.txt: ")
    assert (await room.wait_for("Your file notes.txt did not reach Slack")).parent == event_id


@pytest.mark.parametrize("faults", [[503] * (TRIES - 1), [429] * 2 * TRIES], ids=["a blip", "throttling"])
async def test_a_file_outlasts_passing_trouble(room, impatient, slack, faults):
    slack.fail("upload", *faults)
    await room.share(NOTES, "the notes")
    assert (await post_with(slack, "the notes")).files == {"notes.txt": NOTES.data}


async def test_a_file_outlasts_an_outage_of_its_platform(room, impatient, slack):
    slack.fail("upload", *[503] * (TRIES + 1))
    slack.fail("auth.test", *[503] * (TRIES + 1))
    await room.share(NOTES, "the notes")
    assert (await post_with(slack, "the notes")).files == {"notes.txt": NOTES.data}


async def test_a_retry_sends_the_files_that_the_first_attempt_uploaded(proxy, room, bridge, slack, settle):
    await settle()
    proxy.lose_answers_to("/send/")
    await slack.say("two files", files=[PICTURE, NOTES])
    await room.wait_for("two files")
    proxy.failing["/upload"] = (403, "M_FORBIDDEN")
    await bridge.stop()
    proxy.lose_answers_to(None)
    await bridge.start()
    in_matrix, posts = await settle()
    assert [message.content["filename"] for message in in_matrix] == ["chart.png", "notes.txt"]
    assert [post.text for post in posts] == ["two files"]
