//! Classes, boxes, masks, and saved outputs.

use flintlite_schema::DataType::{F32, I8, I64};
use flintlite_schema::{Builtin, Tensor, options};
use image::{Rgb, RgbImage};
use serde_json::json;

use crate::metadata::with_output_std;
use crate::models::{echo, floats, port, seeing, typed};
use crate::shell::{Shell, npy, zipped};

#[test]
fn classes() {
    let shell = Shell::new();
    shell.model("m", floats(&[-1, 3])).model("long", floats(&[100]));
    shell.write("packed", zipped(shell.read("m"), &[("labels.txt", b"ant\nbee\n\x1b[2Jcat\xc2\x9b\n")]));
    shell.write("short.txt", "ant\nbee\n").write("latin1.txt", b"caf\xe9\nb\nc");
    shell.write("ramp.json", format!("{:?}", (0..100).collect::<Vec<_>>()));
    insta::assert_snapshot!(shell.transcript(&[
        "run m [0.25,0.125,0.625]",
        "run packed [1,2,3] --top 2",
        "run packed [[1,2,3],[6,5,4]] --top 1",
        "run packed [1,2,3] --top 1 --json",
        "run m [1,2,3] --labels short.txt",
        "run m [1,2,3] --labels latin1.txt",
        "run long ramp.json",
    ]));
}

#[test]
fn label_files_as_people_save_them() {
    let shell = Shell::new();
    shell.model("m", floats(&[3]));
    let forms = [
        "ant\nbee\ncat",
        "\u{feff}ant \r\nbee\r\ncat\r\n\r\n",
        "ant\rbee\rcat\r",
        "0 ant\n2  cat\n",
        "0: ant\n1: bee\n2: cat\n",
        "background\nant\nbee\ncat\n",
    ];
    for text in forms {
        let classes = &shell.write("l.txt", text).json("run m [2,1,3] --labels l.txt --json")["classes"];
        assert_eq!([&classes[0]["label"], &classes[1]["label"]], ["cat", "ant"], "{text:?}");
    }
}

fn with_picture() -> Shell {
    let shell = Shell::new();
    RgbImage::new(200, 100).save(shell.path("p.png")).unwrap();
    shell.write("l.txt", "background\ncat\ndog\n");
    shell
}

/// Which of some points of `out.png` are no longer black.
fn painted<const N: usize>(shell: &Shell, points: [(u32, u32); N]) -> [bool; N] {
    let drawn = image::open(shell.path("out.png")).unwrap().into_rgb8();
    points.map(|point| drawn[point] != Rgb([0; 3]))
}

#[test]
fn boxes() {
    let shell = with_picture();
    let list = |name| port(name, F32, &[1, 3]);
    shell.model(
        "m",
        seeing(&[list("scores"), port("boxes", F32, &[1, 3, 4]), port("count", F32, &[1]), list("classes")]),
    );
    let found = r#"{"scores":[0.75,0.25,0.9],"classes":[1,0,1],"count":2,"boxes":[[0.5,0.25,0.9,0.75],[0,0,1,1],[0,0,1,1]]}"#;
    shell.write("found.json", found);
    insta::assert_snapshot!(shell.transcript(&[
        "run m p.png found.json --labels l.txt --draw out.png",
        "run m p.png found.json --threshold 0.125 --json",
    ]));
    let points = [(50, 70), (149, 70), (140, 50), (100, 89), (100, 70), (0, 0)];
    assert_eq!(painted(&shell, points), [true, true, true, true, false, false]);
}

#[test]
fn masks() {
    let shell = with_picture();
    shell
        .model("scores", seeing(&[port("y", F32, &[1, 2, 2, 3])]))
        .model("argmax", seeing(&[port("y", I64, &[1, 2, 2])]));
    shell.model("alpha", seeing(&[port("y", F32, &[1, 2, 2, 1])])).write("one.txt", "person");
    for inputs in
        ["scores [9,0,0,9,0,0,9,0,0,0,1,2] --labels l.txt", "argmax [0,0,0,2]", "alpha [0,0.2,0.4,0.6]"]
    {
        let (model, rest) = inputs.split_once(' ').unwrap();
        shell.stdout(&format!("run {model} p.png {rest} --draw out.png"));
        assert_eq!(painted(&shell, [(99, 75), (150, 49), (100, 50)]), [false, false, true], "{model}");
    }
    shell.model("vector", seeing(&[port("y", F32, &[2])]));
    shell.write("folder/a.png", shell.read("p.png")).stdout("run argmax folder y=[0,0,0,1] --draw drawn");
    assert!(shell.path("drawn/a.png.png").is_file());
    insta::assert_snapshot!(shell.transcript(&[
        "run argmax p.png [0,2,2,2] --labels l.txt",
        "run alpha p.png [0,0,0,1] --labels one.txt --json",
        "run vector p.png --draw none.png",
    ]));
}

#[test]
fn labels_must_fit_the_classes_of_a_mask() {
    let shell = with_picture();
    let mut model = seeing(&[port("y", F32, &[1, 2, 2, 4])]);
    let graph = &mut model.subgraphs[0];
    let operands = [graph.outputs[0], graph.add(Tensor::of(&[], &[3i32]))];
    let options = options::ArgMax { output_type: I64 };
    graph.outputs = vec![graph.apply(Builtin::ArgMax, &operands, options, &port("class", I64, &[1, 2, 2]))];
    shell.model("m", model).write("four.txt", "background\nbird\ncat\ndog");
    assert_eq!(shell.json("run m p.png --labels four.txt --json")["segments"][0]["label"], "background");
    let transcript = shell.transcript(&["run m p.png --labels l.txt"]);
    assert!(transcript.ends_with("l.txt: it names 3 classes, but the model has 4\nexit 1\n"), "{transcript}");
}

#[test]
fn an_embedding_is_no_list_of_classes() {
    let shell = with_picture();
    shell.model("m", seeing(&[port("y", F32, &[1, 4])]));
    assert_eq!(shell.json("run m p.png [3,-1,4,1] --json")["classes"], json!([]));
    assert_eq!(shell.json("run m p.png [3,-1,4,1] --json --top 1")["classes"][0]["class"], 2);
}

#[test]
fn an_output_that_is_a_picture_is_saved_as_one() {
    let shell = with_picture();
    let picture = RgbImage::from_fn(6, 2, |x, y| Rgb([x as u8 * 51, y as u8 * 255, 51]));
    picture.save(shell.path("small.png")).unwrap();
    shell.model("nhwc", floats(&[1, 2, 6, 3])).model("nchw", floats(&[1, 3, 2, 6]));
    let saved = |name: &str| image::open(shell.path(name)).unwrap().into_rgb8();
    for (model, flags) in [("nhwc", "unit"), ("nchw", "signed --bgr"), ("nhwc", "raw"), ("nchw", "imagenet")]
    {
        shell.stdout(&format!("run {model} small.png --normalize {flags} --output out.png"));
        assert_eq!(saved("out.png"), picture, "{flags}");
    }
    for (std, level) in [(&[1.0], 128), (&[100.0], 50)] {
        shell.model("told", with_output_std(floats(&[1, 2, 2, 1]), std));
        shell.stdout("run told [0.5,0.5,0.5,0.5] --output out.png");
        assert_eq!(saved("out.png")[(1, 1)], Rgb([level; 3]));
    }
    shell.model("square", floats(&[1, 6, 6, 3]));
    shell.stdout("run square small.png --normalize unit --fit letterbox --draw out.png");
    assert_eq!(saved("out.png"), picture);
    shell.stdout("run nhwc small.png p.png --normalize unit --output all.png");
    assert_eq!(saved("all/small.png.png"), picture);
}

#[test]
fn a_file_has_the_format_of_its_name() {
    let shell = Shell::new();
    shell.model("m", floats(&[2])).write("=1+1.json", "[1,2]").write("b.json", "[0.5,-3]");
    shell.write("l.txt", "-ant, red\n@b\u{e9}e");
    shell.stdout("run m =1+1.json b.json --labels l.txt --top 1 --values --output r.csv");
    assert_eq!(
        String::from_utf8(shell.read("r.csv")).unwrap(),
        "\u{feff}file,class_1,label_1,score_1,x[0],x[1]\n\
         '=1+1.json,1,'@b\u{e9}e,2.0,1.0,2.0\n\
         b.json,0,\"'-ant, red\",0.5,0.5,-3.0\n"
    );
    shell.stdout("run m b.json --output r.npy");
    assert!(shell.read("r.npy").starts_with(b"\x93NUMPY"));
    assert_eq!(shell.values("m r.npy"), [0.5, -3.0]);
    assert!(shell.transcript(&["run m b.json --output r.json"]).ends_with("exit 2\n"));
}

#[test]
fn expectations() {
    let shell = Shell::new();
    shell.model("float", floats(&[-1])).model("int", typed(I64, &[1]));
    shell.model("int8", echo(&[port("x", I8, &[1]).quantized(0.5, 3)]));
    shell.write("real.npy", npy("<f4", false, "1,", &2f32.to_le_bytes()));
    shell.write("renamed.npz", zipped(Vec::new(), &[("logits.npy", &shell.read("real.npy"))]));
    shell.stdout(r#"run float [100,"nan","inf"] --output float.npz"#);
    shell.stdout("run int [9007199254740993] --output int.npz");
    shell.stdout("run int8 [2] --output int8.npz");
    insta::assert_snapshot!(shell.transcript(&[
        r#"run float [100.05,"nan","inf"] --expect float.npz"#,
        r#"run float [100.05,"nan","inf"] --expect float.npz --rtol 0"#,
        r#"run float [100,"nan",1e30] --expect float.npz"#,
        "run float [100,0] --expect float.npz",
        "run int [9007199254740992] --expect int.npz",
        "run int8 [2.5] --expect int8.npz",
        "run int8 [2.5] --expect int8.npz --atol 0",
        "run int8 [3] --expect real.npy",
        "run int8 [2] --expect renamed.npz",
    ]));
}

#[test]
fn a_failed_run_leaves_the_old_file() {
    let shell = Shell::new();
    shell.model("m", crate::models::lookup("i")).write("out.npz", "old");
    assert!(!shell.command("run m [0,1,9] --output out.npz").output().unwrap().status.success());
    assert_eq!(shell.read("out.npz"), b"old");
    assert_eq!(shell.path("").read_dir().unwrap().count(), 2);
}
