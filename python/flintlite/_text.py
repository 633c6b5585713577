"""Generating text with a language model."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from . import _native


class Conversation:
    """A chat with the model in a `.litertlm` or `.task` bundle. Threads that share one take turns.

    A reply ends at `max_tokens`, or at one of `stops` or of the bundle's own. Sampling that is left out is
    the bundle's, and a temperature of 0 always takes the likeliest token.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int = 1,
        system: str | None = None,
        max_tokens: int | None = None,
        stops: Sequence[str] = (),
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> None:
        settings: dict[str, object] = {
            "threads": threads,
            "system": system,
            "max_tokens": max_tokens,
            "stops": stops,
            "temperature": temperature,
            "top_k": top_k,
            "top_p": top_p,
            "seed": seed,
        }
        self._native = _native.Conversation(os.fspath(path), settings)

    def send(self, text: str, on_piece: Callable[[str], object] | None = None) -> str:
        """The reply to a message. `on_piece` gets each piece of it as it comes.

        Ctrl-C, or an exception from `on_piece`, ends the turn, and the chat keeps the reply so far.

        Raises:
            ValueError: The chat does not fit in the cache. Nothing has changed.
            RuntimeError: The cache filled up during the reply, or the model failed.
        """
        return self._native.reply(text, False, on_piece)

    def complete(self, text: str, on_piece: Callable[[str], object] | None = None) -> str:
        """As `send`, but it continues the text as it is: without the chat template, and outside the chat."""
        return self._native.reply(text, True, on_piece)

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Each turn's role ("system", "user" or "assistant") and text."""
        return self._native.messages()
