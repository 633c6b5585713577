//! `--decode`, and the anchors of MediaPipe's metadata.

use flintlite_schema::DataType::{F32, U8};
use flintlite_schema::{Builtin, Model, Subgraph, Tensor, options};
use image::{Rgb, RgbImage};

use crate::metadata::{Field, with_custom};
use crate::models::{echo, port};
use crate::shell::Shell;

/// The cells of YOLO's three grids on an input of 32 by 32.
const CELLS: usize = 16 + 4 + 1;

/// A shell with `p.png`, twice as wide as it is high.
fn with_picture() -> Shell {
    let shell = Shell::new();
    RgbImage::new(200, 100).save(shell.path("p.png")).unwrap();
    shell.write("l.txt", "cat\ndog\n");
    shell
}

/// Takes a picture of 32 by 32, and gives tensors of these shapes as they are fed.
fn detector(shapes: &[&[i32]]) -> Model {
    let outputs = shapes.iter().zip(["y", "z"]).map(|(shape, name)| port(name, F32, shape));
    let mut model =
        echo(&[port("image", U8, &[1, 32, 32, 3])].into_iter().chain(outputs).collect::<Vec<_>>());
    model.subgraphs[0].outputs.remove(0);
    model
}

/// `count` rows as a flat JSON list: `usual`, but for those that are given.
fn rows(count: usize, usual: &[f32], given: &[(usize, &[f32])], transposed: bool) -> String {
    let row = |index| given.iter().find(|row| row.0 == index).map_or(usual, |row| row.1);
    let value = |at: usize| {
        if transposed { row(at % count)[at / count] } else { row(at / usual.len())[at % usual.len()] }
    };
    format!("{:?}", (0..count * usual.len()).map(value).collect::<Vec<_>>())
}

/// The transcript without the raw outputs and the notes.
fn found(shell: &Shell, lines: &[&str]) -> String {
    let transcript = shell.transcript(lines);
    let mut is_raw = false;
    let wanted = |line: &&str| {
        is_raw = line.contains(": float32 [") || is_raw && line.starts_with(' ');
        !is_raw && !line.starts_with("! note")
    };
    transcript.lines().filter(wanted).map(|line| format!("{line}\n")).collect()
}

#[test]
fn yolo() {
    let shell = with_picture();
    shell.model("x", detector(&[&[1, CELLS as i32, 7]])).model("v8", detector(&[&[1, 6, CELLS as i32]]));
    // Each file has a dog of 16 by 8 pixels round (12, 16), a worse box of it, and a faint cat.
    let twice = 2f32.ln();
    let dog = [0.5, 0.0, twice, 0.0, 0.9, 0.1, 1.0];
    let again = [-0.4, 0.0, twice, 0.0, 0.8, 0.0, 1.0];
    let cat = [0.5, 0.5, 0.0, 0.0, 0.5, 0.5, 0.0];
    shell.write("x.json", rows(CELLS, &[0.0; 7], &[(9, &dog), (10, &again), (20, &cat)], false));
    for (name, unit) in [("shares.json", 1.0), ("pixels.json", 32.0)] {
        let row = |edges: [f32; 4], scores: [f32; 2]| [&edges.map(|edge| edge * unit)[..], &scores].concat();
        let dog = row([0.375, 0.5, 0.5, 0.25], [0.1, 0.9]);
        let again = row([0.4, 0.5, 0.5, 0.25], [0.0, 0.8]);
        shell.write(name, rows(CELLS, &row([0.5; 4], [0.0; 2]), &[(3, &dog), (4, &again)], true));
    }
    insta::assert_snapshot!(found(
        &shell,
        &[
            "run x p.png x.json --decode yolox --labels l.txt",
            "run x p.png x.json --decode yolox --fit letterbox",
            "run x p.png x.json --decode yolox --fit crop --threshold 0.2",
            "run v8 p.png shares.json --decode yolov8 --labels l.txt",
            "run v8 p.png pixels.json --decode yolov8",
            "run x p.png x.json --decode yolov8 --labels l.txt",
            "run x p.png x.json --decode ssd",
        ]
    ));
}

#[test]
fn poses() {
    let shell = with_picture();
    shell.model("one", detector(&[&[1, 1, 17, 3]])).model("several", detector(&[&[1, 2, 56]]));
    shell.model("v8", detector(&[&[1, 56, CELLS as i32]]));
    let shoulders: [(usize, &[f32]); 2] = [(5, &[0.25, 0.9, 0.75]), (6, &[0.75, 0.1, 0.5])];
    shell.write("one.json", rows(17, &[0.25, 0.25, 0.125], &shoulders, false));
    insta::assert_snapshot!(found(&shell, &["run one p.png one.json --decode movenet --draw out.png"]));
    let drawn = image::open(shell.path("out.png")).unwrap().into_rgb8();
    // The bone between the shoulders is drawn, but not the one to an unseen elbow.
    assert_eq!([(100, 50), (35, 50)].map(|point| drawn[point] != Rgb([0; 3])), [true, false]);

    let person = [&[0.5, 0.25, 0.75].repeat(17)[..], &[0.0, 0.25, 1.0, 0.75, 0.875]].concat();
    shell.write("several.json", rows(2, &[0.0; 56], &[(1, &person)], false));
    let row = |score| [&[0.5, 0.5, 0.5, 1.0, score][..], &[0.25, 0.5, 0.75].repeat(17)].concat();
    shell.write("v8.json", rows(CELLS, &row(0.0), &[(7, &row(0.875))], true));
    for (model, family) in [("several", "movenet"), ("v8", "yolov8")] {
        let mut report = shell.json(&format!("run {model} p.png {model}.json --decode {family} --json"));
        let nose = report["boxes"][0]["keypoints"].take()[0].to_string();
        assert_eq!(nose, r#"{"name":"nose","x":0.25,"y":0.5,"score":0.75}"#);
        assert_eq!(
            report["boxes"].to_string(),
            r#"[{"score":0.875,"left":0.25,"top":0.0,"right":0.75,"bottom":1.0,"class":0,"label":"person","keypoints":null}]"#
        );
    }
}

/// Its boxes are zeros from feature maps of these sides and anchors a cell. Its scores are as they are fed.
fn with_feature_maps(maps: &[(i32, i32)], width: i32, classes: i32) -> Model {
    let count = maps.iter().map(|(side, anchors)| side * side * anchors).sum();
    let mut model = detector(&[&[1, count, classes]]);
    let graph: &mut Subgraph = &mut model.subgraphs[0];
    let flatten = |&(side, anchors): &(i32, i32)| {
        let like = port("map", F32, &[1, side, side, anchors * width]);
        let zeros = graph.add(Tensor::of(&like.shape, &vec![0f32; like.shape.elements()]));
        let map = graph.apply(Builtin::Abs, &[zeros], options::Options::default(), &like);
        let new_shape = vec![1, side * side * anchors, width];
        let flat = port("flat", F32, &new_shape);
        graph.apply(Builtin::Reshape, &[map], options::Reshape { new_shape }, &flat)
    };
    let parts: Vec<_> = maps.iter().map(flatten).collect();
    let join = options::Concatenation { axis: 1, ..Default::default() };
    let boxes = graph.apply(Builtin::Concatenation, &parts, join, &port("boxes", F32, &[1, count, width]));
    graph.outputs.push(boxes);
    model
}

#[test]
fn anchors_from_the_graph() {
    let shell = with_picture();
    shell.model("blaze", with_feature_maps(&[(2, 2), (1, 6)], 6, 1));
    shell.model("ssd", with_feature_maps(&[(2, 3), (1, 6)], 4, 3));
    shell.model("other", with_feature_maps(&[(1, 9)], 4, 3));
    shell.write("blaze.json", rows(14, &[-9.0], &[(3, &[2.0])], false));
    shell.write(
        "ssd.json",
        rows(18, &[1.0, 0.0, 0.0], &[(6, &[0.0, 0.0, 0.75]), (12, &[0.0, 0.5, 0.0])], false),
    );
    insta::assert_snapshot!(found(
        &shell,
        &[
            "run blaze p.png blaze.json --decode ssd",
            "run ssd p.png ssd.json --decode ssd --labels l.txt",
            "run other p.png --decode ssd",
        ]
    ));
}

#[test]
fn anchors_from_the_metadata_need_no_flag() {
    use Field::{Byte, Floats, List, Table, Word, Words};
    let real = |slot, value: f32| (slot, Word(value.to_bits()));
    let reals =
        |first: u16, values: [f32; 4]| (first..).zip(values).map(|(slot, value)| real(slot, value)).collect();
    let shell = with_picture();

    // More anchors than any other list of the metadata may have.
    let mut anchors: Vec<_> = (0..299).map(|_| Table(Vec::new())).collect();
    anchors.push(Table(reals(0, [0.5, 0.25, 0.5, 0.25])));
    let anchors = Table(vec![(0, Table(vec![(0, List(anchors))]))]);
    let coding = Table([reals(6, [2.0, 4.0, 1.0, 1.0]), vec![(10, Byte(1))]].into_iter().flatten().collect());
    let model = detector(&[&[1, 300, 4], &[1, 300, 2]]);
    shell.model("objects", with_custom(model, "DETECTOR_METADATA", Table(vec![(1, anchors), (2, coding)])));
    shell.write("boxes.json", rows(300, &[4.0, 0.5, 0.0, 0.0], &[], false));
    shell.write("scores.json", rows(300, &[0.0; 2], &[(299, &[0.0, 0.75])], false));

    let anchors =
        Table(vec![real(4, 0.5), real(5, 0.5), (6, Words(&[16])), (7, Floats(&[1.0])), (8, Byte(1))]);
    let keypoints = vec![(4, Word(4)), (5, Word(1)), (6, Word(2)), (12, Byte(1)), (13, Byte(1))];
    let coding = Table([reals(7, [32.0; 4]), keypoints].into_iter().flatten().collect());
    let model = detector(&[&[1, 4, 6], &[1, 4, 1]]);
    shell
        .model("faces", with_custom(model, "FACE_DETECTOR_METADATA", Table(vec![(1, anchors), (2, coding)])));
    shell.write("faces.json", rows(4, &[-8.0, 0.0, 16.0, 8.0, 4.0, 2.0], &[], false));
    insta::assert_snapshot!(found(
        &shell,
        &[
            "run objects p.png boxes.json scores.json --labels l.txt",
            "run faces p.png faces.json [-9,0,-9,-9]"
        ]
    ));
}
