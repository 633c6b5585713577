"""Language models. The tiny one has one answer to messages, and otherwise cycles through a to h."""

import pytest
from conftest import ROOT

import flintlite

TINY = ROOT / "models/tiny.litertlm"
ANSWER = "Hi \u00e9\U0001f642!"


def test_a_reply_comes_in_pieces_and_joins_the_chat() -> None:
    chat = flintlite.Conversation(TINY, temperature=0)
    pieces: list[str] = []
    assert chat.send("Hello", pieces.append) == ANSWER
    assert pieces == list(ANSWER)
    assert chat.messages == [("user", "Hello"), ("assistant", ANSWER)]


def test_stops_and_limits_end_a_reply() -> None:
    assert flintlite.Conversation(TINY, temperature=0, stops=["def"]).complete("a") == "bc"
    assert flintlite.Conversation(TINY, top_k=1, max_tokens=3).complete("a") == "bcd"
    with pytest.raises(RuntimeError, match="is full"):
        flintlite.Conversation(TINY, temperature=0).complete("a")


def test_an_exception_in_the_callback_ends_the_turn() -> None:
    chat = flintlite.Conversation(TINY, temperature=0)
    with pytest.raises(ValueError, match="invalid literal"):
        chat.send("Hello", int)
    assert chat.messages[-1] == ("assistant", "H")


def test_failures_name_their_cause() -> None:
    with pytest.raises(OSError, match="absent"):
        flintlite.Conversation(ROOT / "absent")
    with pytest.raises(ValueError, match="top-p"):
        flintlite.Conversation(TINY, top_p=2)
    with pytest.raises(ValueError, match="the cache holds"):
        flintlite.Conversation(TINY).send("a" * 100_000)
