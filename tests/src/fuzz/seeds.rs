//! The models that fuzzing starts from: those of the tests, with their inputs as metadata.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use flintlite_schema::{Bytes, Model, Tensor};

/// Where the tests record their models, and where the fuzz targets find them.
const FOLDER_VARIABLE: &str = "FLINTLITE_SEEDS";
const MOST_BYTES: usize = 1 << 18;

fn input_key(id: usize) -> String {
    format!("input {id}")
}

pub fn seed(model: &Model, inputs: &[Tensor]) -> Model {
    let mut model = model.clone();
    let main = &mut model.subgraphs[0];
    for (&id, input) in main.inputs.iter().zip(inputs) {
        (main.tensors[id].shape, main.tensors[id].data) = (input.shape.clone(), input.data.clone());
    }
    stow_inputs(&mut model);
    model
}

/// Moves the values of the inputs, which the loader would drop, to the metadata.
pub(super) fn stow_inputs(model: &mut Model) {
    let main = &mut model.subgraphs[0];
    let stowed = |&id: &usize| Some((input_key(id), main.tensors[id].data.take()?));
    model.metadata = main.inputs.iter().filter_map(stowed).collect();
}

pub(super) fn stowed_input(model: &Model, id: usize) -> Option<&Bytes> {
    let key = input_key(id);
    model.metadata.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
}

/// Saves a test's model and custom options, if `FLINTLITE_SEEDS` names a folder.
pub(crate) fn record(model: &Model, inputs: &[Tensor]) {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os(FOLDER_VARIABLE).map(Into::into));
    let Some(folder) = &*FOLDER else { return };
    save(&folder.join("models"), &seed(model, inputs).to_bytes());
    for options in model.subgraphs.iter().flat_map(|graph| &graph.operators).filter_map(super::options_seed) {
        save(&folder.join("options"), &options);
    }
}

fn save(folder: &Path, bytes: &[u8]) {
    if (1..=MOST_BYTES).contains(&bytes.len()) {
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(format!("{:016x}", hasher.finish())), bytes).unwrap();
    }
}

/// The files of a folder that are small, valid models, in order of name.
pub fn read_seeds(folder: &Path) -> Vec<Model> {
    let entries = fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let files = paths.iter().filter_map(|path| fs::read(path).ok()).filter(|file| file.len() <= MOST_BYTES);
    files.filter_map(|file| Model::parse(Bytes::new(file)).ok()).collect()
}

/// The models that the tests recorded.
pub fn recorded_seeds() -> &'static [Model] {
    static SEEDS: LazyLock<Vec<Model>> = LazyLock::new(|| {
        let folder = env::var_os(FOLDER_VARIABLE).expect("FLINTLITE_SEEDS names the folder of seeds");
        read_seeds(&Path::new(&folder).join("models"))
    });
    &SEEDS
}
