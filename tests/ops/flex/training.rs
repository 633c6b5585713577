//! A converted training step, and checkpoints. `scripts/make-training-model.py` writes the model and its losses.

use std::fs;
use std::path::Path;

use flintlite::{Interpreter, Options, Result};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

use super::{flex, none};

fn text(value: &str) -> Tensor {
    Tensor::strings(&[], &[value])
}

fn saver(op: &str) -> Case {
    let case = flex("no folder", op, none()).input(text("a")).constant(Tensor::strings(&[2], &["x", "y"]));
    let case = if op == "SaveV2" { case.constant(Tensor::strings(&[2], &["", ""])) } else { case };
    case.constant(f32s(&[2, 1], &[1., 2.])).constant(scalar(7))
}

fn restorer(name: &str, result: Tensor) -> Case {
    flex("no folder", "Restore", none()).input(text("a")).constant(text(name)).gives(result)
}

fn restorer_v2(slice: &str) -> Case {
    let case =
        flex("no folder", "RestoreV2", none()).input(text("a")).constant(Tensor::strings(&[2], &["y", "x"]));
    case.constant(Tensor::strings(&[2], &["", slice])).gives(scalar(0)).gives(f32s(&[], &[0.]))
}

pub fn cases() -> Vec<Case> {
    let all = [saver("Save"), saver("SaveV2"), restorer("y", scalar(0)), restorer_v2("")];
    let others = [
        saver("Save").constant(scalar(0)).refused("2 names for 3 tensors"),
        restorer("x", text("")).refused("cannot hold"),
        restorer_v2("2 1 0,1:-").refused("not slices"),
    ];
    all.map(|case| case.refused("the options name none")).into_iter().chain(others).collect()
}

fn run(case: &Case, folder: &Path, file: &str) -> Result<Vec<Tensor>> {
    let options = Options::new().checkpoint_folder(folder);
    invoke(&mut Interpreter::with_options(&load(&case.model)?, &options)?, &[text(file)])
}

#[track_caller]
fn assert_fails(result: Result<Vec<Tensor>>, part: &str) {
    let error = result.expect_err("an error").to_string();
    assert!(error.contains(part), "{error}");
}

#[test]
fn a_model_trains_as_in_tensorflow_and_goes_on_from_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let model = flintlite::Model::from_bytes(include_bytes!("training.tflite")).unwrap();
        Interpreter::with_options(&model, &Options::new().checkpoint_folder(folder.path())).unwrap()
    };
    let images: Vec<_> = (0..6 * 12 * 12).map(|index| (index * index % 251) as f32 / 125. - 1.).collect();
    let train = |interpreter: &mut Interpreter| {
        let mut step = interpreter.signature("train").unwrap();
        step.resize_input("images", &[6, 12, 12, 1]).unwrap();
        step.resize_input("labels", &[6]).unwrap();
        step.input_mut("images").unwrap().copy_from(&images).unwrap();
        step.input_mut("labels").unwrap().copy_from(&[0, 1, 2, 0, 1, 2]).unwrap();
        step.invoke().unwrap();
        step.output("loss").unwrap().data::<f32>().unwrap()[0]
    };
    let call = |interpreter: &mut Interpreter, key| {
        let mut runner = interpreter.signature(key).unwrap();
        runner.input_mut("path").unwrap().set_strings(&["weights"]).unwrap();
        runner.invoke().unwrap();
    };
    let mut first = start();
    for (step, line) in include_str!("training-losses.txt").lines().enumerate() {
        let [got, want] = [train(&mut first), line.parse().unwrap()];
        assert!((got - want).abs() < 1e-4, "step {step}: {got} is not {want}");
    }
    call(&mut first, "save");
    let mut second = start();
    call(&mut second, "restore");
    for _ in 0..3 {
        assert_eq!(train(&mut first), train(&mut second));
    }
}

#[test]
fn tensors_come_back_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for op in ["Save", "SaveV2"] {
        run(&saver(op), folder, folder.join("a").to_str().unwrap()).unwrap();
        assert_same(
            &run(&restorer_v2(""), folder, "a").unwrap(),
            &[scalar(7), f32s(&[2, 1], &[1., 2.])],
            0.,
            op,
        );
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
    assert_fails(run(&restorer("z", scalar(0)), folder, "a"), "no tensor \"z\"");
    assert_fails(run(&restorer("x", scalar(0)), folder, "a"), "was saved as float32");
}

#[test]
fn a_damaged_checkpoint_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run(&saver("Save"), folder, "a").unwrap();
    let whole = fs::read(folder.join("a")).unwrap();
    let restore = |bytes: &[u8]| {
        fs::write(folder.join("b"), bytes).unwrap();
        run(&restorer("x", f32s(&[], &[0.])), folder, "b")
    };
    (8..whole.len()).for_each(|len| assert_fails(restore(&whole[..len]), "cut short"));
    assert_fails(restore(&[&whole[..8], &[2], &whole[9..]].concat()), "version 2");
    let changed = |at: usize| [&whole[..at], &[0xff], &whole[at + 1..]].concat();
    assert!((0..whole.len()).filter(|&at| restore(&changed(at)).is_err()).count() > whole.len() / 2);
}

#[test]
fn a_model_reaches_only_checkpoints_inside_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let folder = root.join("allowed");
    fs::create_dir(&folder).unwrap();
    run(&saver("Save"), root, "secret").unwrap();
    let secret = root.join("secret");
    let mut names = vec!["../secret", "../new", secret.to_str().unwrap(), "", ".", "..", "absent/a"];
    #[cfg(unix)]
    for (name, target) in [("file", &*secret), ("up", root)] {
        std::os::unix::fs::symlink(target, folder.join(name)).unwrap();
    }
    names.extend(if cfg!(unix) { &["file", "up/secret"][..] } else { &[] });
    for name in names {
        assert_fails(run(&saver("Save"), &folder, name), "no plain file inside");
        assert_fails(run(&restorer("y", scalar(0)), &folder, name), "no plain file inside");
    }
    fs::write(folder.join("notes"), "mine").unwrap();
    assert_fails(run(&saver("Save"), &folder, "notes"), "no Flintlite checkpoint");
    assert_eq!(fs::read(folder.join("notes")).unwrap(), b"mine");
}
