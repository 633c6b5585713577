//! Prints token ids or logits, for `scripts/compare-text.py` to set beside other libraries'.
//!
//! `probe BUNDLE ids|logits` reads texts that each end with a NUL, and prints a line of numbers for each.

use std::io::{read_to_string, stdin};

use flintlite_text::{Bundle, Decoder, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, what] = &arguments[..] else { return Err("usage: probe BUNDLE ids|logits".into()) };
    let bundle = Bundle::open(path)?;
    for text in read_to_string(stdin())?.split_terminator('\0') {
        if what == "ids" {
            println!("{:?}", bundle.tokenizer().encode(text)?);
        } else {
            let ids = bundle.tokenizer().encode(text)?;
            let (last, earlier) = ids.split_last().ok_or("a text is empty")?;
            let mut decoder = Decoder::new(&bundle, &Options::new())?;
            decoder.prefill(earlier)?;
            println!("{:?}", decoder.decode(*last)?);
        }
    }
    Ok(())
}
