//! `flintlite ops`: the registry as the page `docs/operators.md`.

use flintlite::inspect::{OpRow, operators};

pub fn markdown() -> String {
    let all = operators();
    let beyond = all.iter().filter(|op| op.beyond_litert).count();
    let mut page = format!(
        "# Operators\n\n\
         Flintlite runs {} operators. The last column marks the {beyond} that LiteRT's own interpreter does not run.\n\
         `flintlite check MODEL` says whether a model's operators, types and options are all supported.\n\
         An operator with a cargo feature is only in builds that have it. Where the types name a builtin operator, they are that one's.\n\
         `flintlite ops` prints this page.\n",
        all.len()
    );
    for title in ["Builtin", "StableHLO", "TensorFlow (Flex)", "Custom"] {
        page +=
            &format!("\n## {title}\n\n| Operator | Types | Feature | Not in LiteRT |\n|---|---|---|---|\n");
        for op in all.iter().filter(|op| section(op) == title) {
            let mark = if op.beyond_litert { "✓" } else { "" };
            page += &format!("| `{}` | {} | {} | {mark} |\n", op.name, op.types, op.feature.unwrap_or(""));
        }
    }
    page
}

fn section(op: &OpRow) -> &'static str {
    match op.is_custom {
        false if op.name.starts_with("STABLEHLO") => "StableHLO",
        false => "Builtin",
        true if op.name.starts_with("Flex") => "TensorFlow (Flex)",
        true => "Custom",
    }
}
