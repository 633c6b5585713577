"""Compares a .litertlm bundle's token ids, logits and greedy text with those of the reference libraries.

    pip install ai-edge-litert litert-lm sentencepiece tokenizers
    cargo build --release && cargo build --release -p flintlite-text --example probe
    python scripts/compare-text.py BUNDLE ids logits text

`logits` needs a bundle whose signatures take tokens and one float mask.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parents[1]
MODEL, SENTENCEPIECE, JSON_TOKENIZER = 3, 4, 6
LINES = 2000
LEAST_CORRELATION = 0.99
TOKENS = 24

PHRASES = [
    "It's 3.14159, isn't it? WE'LL see: 1,000,000 $5 (a+b)=c",
    "Größe Übung naïve façade señor Łódź İstanbul Việt e\u0301",
    "Съешь же ещё этих булок",
    "Καλημέρα κόσμε",
    "今天天气很好。東京タワーへ行きます 안녕하세요",
    "مرحبا بالعالم ١٢٣ שלום",
    "नमस्ते दुनिया สวัสดีครับ",
    "🙂 👩\u200d🔬 👍🏽 🇫🇷 ❤\ufe0f \ufb01 ½ ① \uff21\uff5e ™ \U0001d400",
]
SPACES = ["", " ", " ", "  ", "    ", "\t", "\n", "\n\n", " \n ", "\r\n", "\u00a0", "\u3000", "\u200b"]


def sections(bundle: Path) -> dict[int, bytes]:
    """The first section of each type."""
    from litert_lm_builder import litertlm_header_schema_py_generated as header

    data = bundle.read_bytes()
    listed = header.LiteRTLMMetaData.GetRootAs(
        data[32 : int.from_bytes(data[24:32], "little")]
    ).SectionMetadata()
    entries = [listed.Objects(index) for index in reversed(range(listed.ObjectsLength()))]
    return {entry.DataType(): data[entry.BeginOffset() : entry.EndOffset()] for entry in entries}


def lines() -> list[str]:
    """Lines of this project's code, and as many that mix scripts, emoji and white space."""
    draw = random.Random(1)
    code = [
        line
        for path in sorted(ROOT.glob("kernels/src/**/*.rs"))
        for line in path.read_text("utf-8").split("\n")
    ]

    def part() -> str:
        phrase = draw.choice(PHRASES)
        start = draw.randrange(len(phrase))
        return draw.choice(SPACES) + phrase[start : start + draw.randint(1, 16)] + draw.choice(SPACES)

    return draw.sample(code, LINES) + [
        "".join(part() for _ in range(draw.randint(1, 8))) for _ in range(LINES)
    ]


def run(*command: object, text: str = "") -> str:
    parts = [str(part) for part in command]
    return subprocess.run(parts, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout.decode()


def probe(build: Path, bundle: Path, what: str, texts: list[str]) -> list[Any]:
    printed = run(build / "examples/probe", bundle, what, text="".join(text + "\0" for text in texts))
    return [json.loads(line) for line in printed.splitlines()]


def compare_ids(build: Path, bundle: Path) -> bool:
    parts, texts = sections(bundle), lines()
    if SENTENCEPIECE in parts:
        import sentencepiece

        theirs = sentencepiece.SentencePieceProcessor(model_proto=parts[SENTENCEPIECE]).encode(texts)
    else:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_str(zlib.decompress(parts[JSON_TOKENIZER][8:]).decode())
        theirs = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    rows = zip(texts, probe(build, bundle, "ids", texts), theirs, strict=True)
    different = sorted((row for row in rows if row[1] != row[2]), key=lambda row: len(row[0]))
    for text, ours, reference in different[:5]:
        print(f"  {text!r}: {ours}, not {reference}")
    print(f"ids: {len(texts) - len(different)} of {len(texts)} lines are equal")
    return not different


def litert_logits(model: bytes, ids: list[int]) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model)
    prefill = next(key for key in interpreter.get_signature_list() if key.startswith("prefill"))
    state: dict[str, Any] = {}
    position = 0
    while position < len(ids):
        runner = interpreter.get_signature_runner(prefill if position < len(ids) - 1 else "decode")
        details = runner.get_input_details().items()
        inputs = {name: state.get(name, np.zeros(port["shape"], port["dtype"])) for name, port in details}
        count = max(1, min(inputs["input_pos"].size, len(ids) - 1 - position))
        inputs["tokens"][0, :count] = ids[position : position + count]
        inputs["input_pos"][:count] = range(position, position + count)
        inputs["mask"][:] = -0.7 * np.finfo(np.float32).max
        for row in range(count):
            inputs["mask"][0, 0, row, : position + row + 1] = 0
        state |= runner(**inputs)
        position += count
    return state["logits"].ravel()


def compare_logits(build: Path, bundle: Path) -> bool:
    facts = json.loads(run(build / "flintlite", "inspect", bundle, "--json"))
    text = (ROOT / "LICENSE").read_text("utf-8")
    # Several chunks, and less than the cache holds.
    text = " ".join(text.split()[: facts["context_length"] // 4])
    [ids] = probe(build, bundle, "ids", [text])
    ours = np.array(probe(build, bundle, "logits", [text])[0])
    theirs = litert_logits(sections(bundle)[MODEL], ids)
    correlation = np.corrcoef(ours, theirs)[0, 1]
    same_best = ours.argmax() == theirs.argmax()
    print(
        f"logits after {len(ids)} tokens: correlation {correlation:.6f}, same best token: {same_best},",
        end=" ",
    )
    print(f"largest difference {np.abs(ours - theirs).max():.2g} in a range of {np.ptp(theirs):.3g}")
    return bool(correlation >= LEAST_CORRELATION and same_best)


def compare_text(build: Path, bundle: Path) -> bool:
    import litert_lm

    words = (ROOT / "LICENSE").read_text("utf-8").split()
    prompts = [" ".join(words[count : 2 * count]) for count in (3, 10, 20, 30, 45, 60)]
    equal = 0
    with tempfile.TemporaryDirectory() as cache, litert_lm.Engine(str(bundle), cache_dir=cache) as engine:
        for prompt in prompts:
            greedy = litert_lm.SamplerConfig(top_k=1)
            with engine.create_session(
                apply_prompt_template=False, max_output_tokens=TOKENS, sampler_config=greedy
            ) as session:
                session.run_prefill([prompt])
                theirs = session.run_decode().texts[0]
            flags = ["--raw", "--greedy", "--json", "--max-tokens", TOKENS, "--prompt", prompt]
            ours = json.loads(run(build / "flintlite", "generate", bundle, *flags))["text"]
            # Each has its own way with bytes that make no character.
            ours, theirs = (text.replace("\ufffd", "").strip() for text in (ours, theirs))
            equal += ours == theirs
            if ours != theirs:
                print(f"  {ours!r},\n  not {theirs!r}")
    print(f"text: {equal} of {len(prompts)} continuations of {TOKENS} tokens equal LiteRT-LM's")
    return equal == len(prompts)


def main() -> int:
    checks = {"ids": compare_ids, "logits": compare_logits, "text": compare_text}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--build", type=Path, default=ROOT / "target/release", help="cargo's output folder")
    arguments = parser.parse_args()
    results = [checks[name](arguments.build, arguments.bundle) for name in arguments.checks]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
