//! What goes wrong is named in a line.

use flintlite_schema::DataType;

use crate::metadata::normalised;
use crate::models::{echo, endless, floats, lookup, port, typed};
use crate::shell::{Shell, npy, zipped};

#[test]
fn files_that_are_no_models() {
    let shell = Shell::new();
    let model = lookup("i").to_bytes();
    let files: [(&str, &[u8]); 10] = [
        ("empty.tflite", b""),
        ("cut.tflite", &model[..model.len() / 2]),
        ("lfs.tflite", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"),
        ("page.tflite", b"\n<!DOCTYPE html><html>"),
        ("onnx.tflite", b"\x08\x07\x12\x07pytorch"),
        ("model.h5", b"\x89HDF\r\n\x1a\n"),
        ("model.keras", &zipped(Vec::new(), &[("config.json", b"{}"), ("model.weights.h5", b"")])),
        ("hand.task", &zipped(vec![0; 2], &[("detector.tflite", &model), ("landmarks.tflite", &model)])),
        ("photo.jpg", b"\xff\xd8\xff\xe0"),
        ("notes.txt", b"some other file"),
    ];
    let commands = files.map(|(name, bytes)| {
        shell.write(name, bytes);
        format!("run {name} 1")
    });
    let transcript = shell.transcript(&commands.each_ref().map(String::as_str));
    insta::assert_snapshot!(transcript.replace(&format!("its {} bytes", model.len() / 2), "its N bytes"));
}

#[test]
fn inputs_that_do_not_fit() {
    let shell = Shell::new();
    shell
        .model("float", floats(&[2, 2]))
        .model("byte", typed(DataType::U8, &[1]))
        .model("lookup", lookup("i"));
    shell.model("int8", echo(&[port("x", DataType::I8, &[1]).quantized(0.5, 0)]));
    shell
        .write("bytes.npy", npy("|u1", false, "1,", &[1]))
        .write("cut.npy", npy("<f4", false, "2, 2", &[0; 9]));
    shell.write("huge.npy", npy("<f4", false, "2000000000, 2000000000, 2000000000", &[]));
    shell.write("objects.npy", npy("|O", false, "1,", &[0; 9])).write("song.mp3", "ID3 and so on");
    shell
        .write("commas.csv", "a;b\n1,5;2.5\n3;4")
        .write("ragged.csv", "1,2\n\n3")
        .write("gap.csv", ",2\n3,4");
    insta::assert_snapshot!(shell.transcript(&[
        "run float bytes.npy",
        "run int8 bytes.npy",
        "run float cut.npy",
        "run float huge.npy",
        "run float objects.npy",
        "run float song.mp3",
        "run float commas.csv",
        "run float ragged.csv",
        "run float gap.csv",
        "run float [[1,2],[3]]",
        "run float [1,2",
        "run float [1,null]",
        "run byte 256",
        "run byte 0.5",
        "run lookup [0,1,9]",
        "run byte 1 --output nowhere/out.npz",
    ]));
}

#[test]
fn limits() {
    let shell = Shell::new();
    shell.model("endless", endless()).model("lookup", lookup("i"));
    shell.model("huge", echo(&[port("x", DataType::F32, &[1]), port("y", DataType::F32, &[1000, 1000])]));
    let cases = [
        ("run endless true --timeout 0.05", "the timeout of 0.05 s passed"),
        ("bench endless true --timeout 0.05", "the timeout of 0.05 s passed"),
        ("run endless false --max-subgraph-depth 0", "limit of 0"),
        ("run lookup [0,0,0] --max-nodes 0", "limit of 0"),
        ("run lookup [0,0,0] --max-tensors 2", "limit of 2"),
        ("run lookup [0,0,0] --max-rank 1", "limit of 1"),
        ("run huge 1 --max-memory 1MB", "limit of 1000000"),
        ("check huge --max-memory 1MiB", "1048576"),
    ];
    for (line, message) in cases {
        let transcript = shell.transcript(&[line]);
        assert!(transcript.contains(message) && transcript.ends_with("exit 1\n"), "{transcript}");
    }
    shell.stdout("run endless false --timeout 600");
}

#[test]
fn damaged_metadata_is_no_crash() {
    let shell = Shell::new();
    let model = normalised(floats(&[1, 2, 2, 3]), &[1.0], &[2.0]);
    let intact = model.metadata[0].1.to_vec();
    for at in (0..intact.len()).step_by(2) {
        let mut model = model.clone();
        let mut bytes = intact.clone();
        bytes[at] ^= 0xf4;
        model.metadata[0].1 = flintlite_schema::Bytes::new(bytes);
        assert!(shell.model("m", model).stdout("inspect m").contains("[1, 2, 2, 3]"), "{at}");
    }
}
