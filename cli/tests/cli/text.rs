//! Sentences, through the tokenizer of the model's metadata.

use flintlite_schema::DataType::I32;

use crate::metadata::{with_bert_tokenizer, with_regex_tokenizer};
use crate::models::{echo, port, typed};
use crate::shell::{Shell, zipped};

#[test]
fn sentences() {
    let shell = Shell::new();
    let words = b"<PAD> 0\n<START> 1\n<UNKNOWN> 2\ngood 3\nfilm 4\n";
    shell.write(
        "words",
        zipped(with_regex_tokenizer(typed(I32, &[1, 5])).to_bytes(), &[("vocab.txt", words)]),
    );
    let pieces = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\nfilm\n##s\n!\n";
    for (name, length) in [("bert", 6), ("any", -1)] {
        let names = ["mask", "ids", "segment_ids"];
        let model = with_bert_tokenizer(echo(&names.map(|name| port(name, I32, &[1, length]))), names);
        shell.write(name, zipped(model.to_bytes(), &[("vocab.txt", pieces)]));
    }
    shell.write("reviews/a.txt", "\u{feff}A good\r\nfilm.").write("reviews/b.txt", "film ".repeat(9));
    insta::assert_snapshot!(shell.transcript(&[
        "run words Good,film",
        "run words reviews",
        "run words [4,3,2,1,0]",
        "run bert Films!",
        "run bert ids=film segment_ids=[0,0,1,1,0,0]",
        "run any film films films!",
    ]));
    let status = shell
        .command("run words --output r.csv")
        .args(["=good film", "a = good", "7"])
        .output()
        .unwrap()
        .status;
    assert!(status.success());
    assert_eq!(
        String::from_utf8(shell.read("r.csv")).unwrap(),
        "file,x[0],x[1],x[2],x[3],x[4]\n'=good film,1,3,4,0,0\na = good,1,2,3,0,0\n7,1,2,0,0,0\n"
    );
    assert!(
        shell.write("empty.txt", "\n").transcript(&["run words empty.txt"]).contains("empty.txt is empty")
    );
    assert!(shell.transcript(&["run words missing.txt"]).contains("cannot read missing.txt"));
}
