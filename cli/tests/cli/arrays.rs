//! Literals, and files of arrays.

use flintlite_schema::{DataType, Signature};

use crate::models::{echo, floats, port, typed};
use crate::shell::{Shell, npy, zipped};

const SIX: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, -6.5];

#[test]
fn every_format_gives_the_same_values() {
    let plain = SIX.map(f32::to_le_bytes).concat();
    let by_column = [0, 3, 1, 4, 2, 5].map(|index| f64::from(SIX[index]).to_be_bytes()).concat();
    let utf16 = "\u{feff}1\t2\t3\r\n4\t5\t-6.5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        ("plain.npy", npy("<f4", false, "2, 3", &plain)),
        ("fortran_big.npy", npy(">f8", true, "2, 3", &by_column)),
        ("no_extension", npy("<f4", false, "1, 2, 3", &plain)),
        ("any_name.npz", zipped(Vec::new(), &[("data.npy", &npy("<f4", false, "6,", &plain))])),
        ("raw.bin", plain),
        ("list.json", "\u{feff}[[1, 2, 3],\r\n [4, \"5\", -65e-1]]".into()),
        ("object.JSON", r#"{"x": [1, 2, 3, 4, 5, -6.5]}"#.into()),
        ("plain.csv", "1,2,3\n4,5,-6.5".into()),
        ("sheet.csv", "\u{feff}Run 7;;\r\na;b;c\r\n\r\n1; 2;\"3\";\r\n4;5;\u{2212}6.5;\r\n;;\r\n".into()),
        ("unicode_text.tsv", utf16),
        ("pandas.csv", ",0,1,2\n0,1.0,2.0,3.0\n1,4.0,5.0,-6.5\n".into()),
        ("pandas_no_index.csv", "0,1,2\n1.0,2.0,3.0\n4.0,5.0,-6.5\n".into()),
        ("column.csv", "Run 7\n\"\"\nspeed\n1\n2\n3\n4\n5\n-6.5\n".into()),
        ("german.csv", "a;b;c\n1;2;3\n4;5;-6,5\n".into()),
        ("typed.json", "// two rows\n{x: [[1, 2, 3], [4, 5, -6.5],],}".into()),
    ];
    let shell = Shell::new();
    shell.model("m", floats(&[2, 3]));
    for (name, bytes) in files {
        assert_eq!(shell.write(name, bytes).values(&format!("m {name}")), SIX.map(f64::from), "{name}");
    }
}

#[test]
fn a_missing_value_shifts_no_row() {
    let shell = Shell::new();
    shell.model("list", floats(&[-1])).model("words", typed(DataType::String, &[-1]));
    shell.write("empty.csv", "speed\n1\n\"\"\n2\n").write("na.csv", "speed\n#N/A\n1\n2\n");
    shell.write("word.csv", "speed\nslow\n1\n").write("padded.csv", "1,2\n,\n3,4\n");
    shell.write("grouped.csv", "\"1,234\"\n").write("nan.json", "[NaN, -Infinity, 100000000000000000000]");
    shell.write("gap.csv", "ant\n\"\"\nbee\n").write("blank.csv", "ant\n \nbee\n");
    insta::assert_snapshot!(shell.transcript(&[
        "run list empty.csv",
        "run list na.csv",
        "run list word.csv",
        "run list padded.csv",
        "run list grouped.csv",
        "run list nan.json",
        "run words gap.csv",
        "run words blank.csv",
    ]));
}

#[test]
fn types() {
    let shell = Shell::new();
    shell.model("int8", echo(&[port("x", DataType::I8, &[3]).quantized(0.5, -1)]));
    for dtype in
        [DataType::I64, DataType::U64, DataType::F16, DataType::Bool, DataType::Complex64, DataType::String]
    {
        shell.model(&dtype.to_string(), typed(dtype, &[-1]));
    }
    shell.model("int4", typed(DataType::I4, &[3])).write("steps.npy", npy("|i1", false, "3,", &[255, 0, 9]));
    shell.write(
        "words.npy",
        npy(">U2", false, "2,", &[0, 0, 0, 0xe9, 0, 0, 0, 0, 0, 0, 0, b'o', 0, 0, 0, b'k']),
    );
    insta::assert_snapshot!(shell.transcript(&[
        "run int8 [1,-2.4,1000]",
        "run int8 steps.npy",
        "run int64 [9007199254740993,-1]",
        "run uint64 [18446744073709551615] --json",
        "run float16 [0.1,\"nan\",\"-inf\"] --json",
        "run bool [true,false,1]",
        "run complex64 [[1,2],[3,-4]]",
        "run int4 [-8,7,-1]",
        "run string x=a=b",
        "run string words.npy --output words.npz",
        "run string words.npz",
    ]));
}

#[test]
fn shapes() {
    let shell = Shell::new();
    shell.model("rows", floats(&[-1, 2])).model("fixed", floats(&[1, 2])).model("list", floats(&[-1]));
    shell.write("column.csv", "1\n2\n3\n");
    insta::assert_snapshot!(shell.transcript(&[
        "run rows [[1,2],[3,4]]",
        "run rows [1,2,3,4]",
        "run rows [[1,2,3]]",
        "run fixed [-1,2]",
        "run fixed [1,2,3]",
        "run fixed [1,2,3] --resize",
        "run list column.csv",
        "run list []",
        "run list -5",
    ]));
}

#[test]
fn two_names_for_one_tensor_need_one_shape() {
    let shell = Shell::new();
    let mut model = floats(&[-1]);
    let ports = vec![("a".into(), 0), ("b".into(), 0)];
    model.signatures =
        vec![Signature { key: "k".into(), subgraph: 0, inputs: ports.clone(), outputs: ports }];
    assert_eq!(shell.model("m", model).values("m a=[1,2] b=[1,2]"), [1.0, 2.0]);
    let transcript = shell.transcript(&["run m a=[1,2] b=[1,2,3]"]);
    assert!(transcript.ends_with("is also another input, which has shape [2]\nexit 1\n"), "{transcript}");
}

#[test]
fn names_and_signatures() {
    let mut model = echo(&[port("first:0", DataType::I32, &[]), port("second:0", DataType::I32, &[])]);
    let ports = vec![("b".into(), 1), ("a".into(), 0)];
    model.subgraphs.push(floats(&[1]).subgraphs.remove(0));
    model.signatures = vec![
        Signature {
            key: "other".into(),
            subgraph: 1,
            inputs: vec![("z".into(), 0)],
            outputs: vec![("z".into(), 0)],
        },
        Signature { key: "pair".into(), subgraph: 0, inputs: ports.clone(), outputs: ports },
    ];
    let [one, two] = [1i64, 2].map(|value| npy("<i8", false, "", &value.to_le_bytes()));
    let shell = Shell::new();
    shell.model("m", model).write("both.npz", zipped(Vec::new(), &[("b.npy", &two), ("arr_0.npy", &one)]));
    let expected = shell.stdout("run m 1 2");
    for inputs in ["b=2 1", "2 a=1", "second:0=2 0=1", "both.npz", "a=both.npz 2", r#"{"b":2,"a":1}"#] {
        assert_eq!(shell.stdout(&format!("run m {inputs}")), expected, "{inputs}");
    }
    insta::assert_snapshot!(shell.transcript(&[
        "run m b=2",
        "run m --signature other 0.5",
        "run m --signature none 1",
        "run m --signature pair c=1",
        "run m --signature pair a=1 a=2",
        "run m --signature pair 1 2 3",
        "run m --signature pair",
    ]));
}

#[test]
#[cfg(unix)]
fn one_bad_file_does_not_lose_the_rest() {
    let shell = Shell::new();
    shell
        .model("m", floats(&[2]))
        .write("in/a.json", "[1,2]")
        .write("in/b.json", "[1]")
        .write("in/.hidden", "");
    shell.write("in/sub/c.csv", "3,4");
    insta::assert_snapshot!(
        shell.transcript(&[
            "run m in --output all.npz",
            "run m in/a.json in/sub/c.csv --json --expect all.npz",
        ])
    );
}
