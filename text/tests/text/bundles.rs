use flintlite_schema::{DataType, Model};
use flintlite_text::ErrorKind::{Invalid, Io, Limit, Malformed, Unsupported};
use flintlite_text::{Bundle, Conversation, Format, Message, Options, Result, Role, Sampling};

use crate::exercise::exercise;
use crate::tiny::files::{self, Section, bytes, float, number, text};
use crate::tiny::graph::{CAPACITY, Cache, Layout};
use crate::tiny::{ANSWER, START, Tiny, VOCABULARY};
use crate::{answer, assert_fails, load, start, with_section};

fn task(metadata: Vec<u8>, tokenizer: Vec<u8>) -> Vec<u8> {
    let model = Layout::default().models()[0].1.to_bytes();
    files::task(&[("TF_LITE_PREFILL_DECODE", model), ("TOKENIZER_MODEL", tokenizer), ("METADATA", metadata)])
}

fn with_model(edit: impl FnOnce(&mut Model)) -> Result<Bundle> {
    let (_, mut model) = Layout::default().models().remove(0);
    edit(&mut model);
    with_section(files::MODEL, model.to_bytes())
}

fn without(tiny: &Tiny, is_left_out: impl Fn(&Section) -> bool) -> Result<Bundle> {
    let mut sections = tiny.sections();
    sections.retain(|section| !is_left_out(section));
    Bundle::from_bytes(files::litertlm(&sections))
}

#[test]
fn a_bundle_describes_itself() {
    let mut sections = Tiny::default().sections();
    sections.push(Section::new(200, vec![1]));
    sections.push(Section::named(files::MODEL, "tf_lite_vision_encoder", b"never read".into()));
    let bundle = Bundle::from_bytes(files::litertlm(&sections)).unwrap();
    let names = bundle.sections().iter().map(ToString::to_string);
    assert_eq!(
        names.collect::<Vec<_>>().join(", "),
        "metadata, tokenizer.json, model tf_lite_prefill_decode, executor metadata, data of type 200, \
         model tf_lite_vision_encoder"
    );
    assert_eq!(bundle.format(), Format::LiteRtLm);
    assert_eq!((bundle.context_length(), bundle.vocabulary_size()), (CAPACITY, VOCABULARY));
    assert!(bundle.signatures().eq([("prefill_4", 4), ("prefill_16", 16), ("decode", 1)]));
    assert!(bundle.stops().eq(["<end>"]));
    assert_eq!(bundle.start_tokens(), [START]);
    assert_eq!(bundle.sampling(), Sampling::GREEDY);
}

#[test]
fn the_bundle_chooses_the_default_sampling() {
    let sampler = |fields: &[Vec<u8>]| Tiny { metadata: bytes(4, &fields.concat()), ..Tiny::default() };
    let top_p = sampler(&[number(1, 2), number(2, 40), float(3, 0.9), float(4, 0.5), number(5, 7)]);
    assert_eq!(
        load(&top_p).sampling(),
        Sampling { temperature: 0.5, top_k: Some(40), top_p: 0.9, seed: Some(7) }
    );
    assert_eq!(load(&sampler(&[number(1, 2)])).sampling(), Sampling::default());
    assert_eq!(load(&sampler(&[number(1, 3), number(2, 40)])).sampling(), Sampling::GREEDY);
    let negative = sampler(&[number(1, 1), float(4, -1.0)]).litertlm();
    assert_fails(Bundle::from_bytes(negative), Malformed, "metadata: the temperature is -1");
}

#[test]
fn weights_and_embedders_may_lie_in_sections_of_their_own() {
    let layout = Layout { embedders: true, ..Layout::default() };
    let tiny = Tiny { layout, external_weights: true, sentencepiece: true, ..Tiny::default() };
    assert_eq!(load(&tiny).models().count(), 3);
    assert_eq!(answer(&mut start(&tiny, Options::new()), "Hello"), ANSWER);
    let no_weights = without(&tiny, |section| section.kind == files::WEIGHTS);
    assert_fails(no_weights, Invalid, "model tf_lite_prefill_decode: ");
    let no_embedder = without(&tiny, |section| section.name == Some("tf_lite_embedder"));
    assert_fails(no_embedder, Malformed, "needs the model tf_lite_embedder, which the bundle lacks");
}

#[test]
fn a_task_bundle_holds_either_kind_of_metadata() {
    let affixes = |prefix, suffix| [text(2, prefix), text(3, suffix)].concat();
    let common = [number(2, VOCABULARY as u64), text(5, "<pad>"), text(5, "<end>")].concat();
    let by_user = [common.clone(), text(6, "<s>"), bytes(8, &affixes("U:", "<end>M:\n"))].concat();
    let roles = [bytes(1, &affixes("U:", "<end>")), bytes(2, &affixes("M:\n", "<end>"))].concat();
    let by_role = [common, number(4, START.into()), bytes(17, &roles)].concat();
    let older_chat = "U:1<end>M:\n2<end>U:3<end>M:\n";
    let newer_chat = "user:\n1<end>\nassistant:\n2<end>\nuser:\n3<end>\nassistant:\n";
    for (metadata, chat) in
        [(by_user, older_chat), (by_role, older_chat), (Tiny::default().llm_metadata(), newer_chat)]
    {
        let file = task(metadata, files::sentencepiece(&[]));
        assert_eq!(Format::of(&file), Some(Format::Task));
        let bundle = Bundle::from_bytes(file).unwrap();
        let messages = [
            Message::new(Role::User, "1"),
            Message::new(Role::Assistant, "2"),
            Message::new(Role::User, "3"),
        ];
        assert_eq!(bundle.render(&messages).unwrap(), chat);
        assert_eq!(bundle.start_tokens(), [START]);
        assert_eq!(answer(&mut Conversation::new(&bundle).unwrap(), "Hello"), ANSWER);
    }
}

#[test]
fn a_task_bundle_may_spell_bytes_as_gpt_2_does() {
    let metadata = [text(5, "<end>"), number(7, 1)].concat();
    let bundle = Bundle::from_bytes(task(metadata, files::sentencepiece(&["Ġ", "Ã©"]))).unwrap();
    let ids = [VOCABULARY as u32, VOCABULARY as u32 + 1];
    assert_eq!(bundle.tokenizer().encode(" é").unwrap(), ids);
    assert_eq!(bundle.tokenizer().decode(&ids), " é");
}

#[test]
fn a_damaged_container_is_refused() {
    assert_fails(Bundle::open("missing.litertlm"), Io, "missing.litertlm");
    assert_fails(Bundle::from_bytes(*b"TFL3"), Malformed, "no .litertlm or .task bundle");
    let file = Tiny::default().litertlm();
    let cut = |len: usize| Bundle::from_bytes(file[..len].to_vec());
    assert_fails(cut(20), Malformed, "bundle header: it passes the end of the file, which has 20 bytes");
    assert_fails(cut(file.len() - 1), Malformed, "bundle header: section 3 lies at bytes");
    let edited = |at: usize, byte: u8| Bundle::from_bytes([&file[..at], &[byte], &file[at + 1..]].concat());
    assert_fails(edited(8, 2), Unsupported, "bundle header: its version is 2, not 1");
    assert_fails(edited(35, 0xff), Malformed, "bundle header: its list of sections is damaged");

    let vision = files::task(&[("detector.tflite", vec![0; 8])]);
    assert_eq!(Format::of(&vision), None);
    assert_fails(Bundle::from_bytes(vision[..40].to_vec()), Malformed, "zip archive: ");
    assert_fails(Bundle::from_bytes(vision), Unsupported, "no model tf_lite_prefill_decode");
}

#[test]
fn a_damaged_section_is_named() {
    for (kind, name) in [
        (files::MODEL, "model tf_lite_prefill_decode: "),
        (files::METADATA, "metadata: "),
        (files::EXECUTOR_METADATA, "executor metadata: "),
        (files::SENTENCEPIECE, "SentencePiece tokenizer: "),
        (files::JSON_TOKENIZER, "tokenizer.json: "),
    ] {
        assert_fails(with_section(kind, vec![0xff; 6]), Malformed, name);
    }
    let no_tokenizer = without(&Tiny::default(), |section| section.kind == files::JSON_TOKENIZER);
    assert_fails(no_tokenizer, Malformed, "the bundle has no tokenizer");
    let start = bytes(1, &bytes(1, &number(1, 9999)));
    assert_fails(
        with_section(files::METADATA, start),
        Malformed,
        "metadata: start token: id 9999 is outside",
    );
    let stops = bytes(2, &text(2, "x")).repeat(300);
    assert_fails(with_section(files::METADATA, stops), Limit, "metadata: 300 stops pass the limit");
}

#[test]
fn a_model_that_breaks_the_conventions_is_refused() {
    const DECODE: usize = 2;
    let port = |model: &Model, signature: usize, name: &str| {
        model.signatures[signature].inputs.iter().position(|(key, _)| key == name).unwrap()
    };
    let renamed = |signature: usize, from: &str, to: &str| {
        with_model(|model| {
            let port = port(model, signature, from);
            model.signatures[signature].inputs[port].0 = to.into();
        })
    };
    let edited = |signature: usize, name: &str, edit: fn(&mut flintlite_schema::Tensor)| {
        with_model(|model| {
            let tensor = model.signatures[signature].inputs[port(model, signature, name)].1;
            edit(&mut model.subgraphs[signature].tensors[tensor]);
        })
    };
    for (result, message) in [
        (with_model(|model| model.signatures.truncate(DECODE)), r#"the model has no signature "decode""#),
        (with_model(|model| model.signatures[DECODE].outputs.truncate(2)), r#"no output "logits""#),
        (with_model(|model| drop(model.signatures[DECODE].outputs.drain(..2))), "no cache that it updates"),
        (renamed(0, "mask", "image"), r#"signature "prefill_16": the meaning of the input "image""#),
        (renamed(DECODE, "input_pos", "time"), r#"signature "decode": it has no positions"#),
        (edited(0, "tokens", |tensor| tensor.dtype = DataType::I64), "must be 16 int32 values"),
        (edited(0, "mask", |tensor| tensor.dtype = DataType::I8), "must be float32, float16 or bool"),
        (edited(0, "mask", |tensor| tensor.shape = [1, 1, 16, 8][..].into()), "must have 160 columns"),
        (
            edited(1, "kv_cache_k_0", |tensor| tensor.shape = [8][..].into()),
            "is not like the cache that decode reads",
        ),
    ] {
        assert_fails(result, Unsupported, message);
    }
}

#[test]
fn the_executor_metadata_may_give_a_state_other_names() {
    let (_, mut model) = Layout::default().models().remove(0);
    model.signatures.iter_mut().for_each(|signature| signature.outputs[0].0 = "new_keys".into());
    let names = [text(1, "kv_cache_k_0"), text(2, "new_keys"), text(3, "kv_cache_k_0"), text(4, "new_keys")];
    let mut sections = Tiny::default().sections();
    sections[2].bytes = model.to_bytes();
    sections[3].bytes = bytes(1, &bytes(2, &names.concat()));
    let bundle = Bundle::from_bytes(files::litertlm(&sections)).unwrap();
    crate::decoder::assert_reads(&bundle, Layout::default(), &[20, 3]);
}

#[test]
fn no_damage_causes_a_panic() {
    let layout = Layout { prefills: &[4], cache: Cache::Ring, embedders: true, ..Layout::default() };
    let seeds = [
        Tiny::default().litertlm(),
        Tiny { layout, sentencepiece: true, external_weights: true, ..Tiny::default() }.litertlm(),
        task(Tiny::default().llm_metadata(), files::sentencepiece(&[])),
    ];
    if let Some(folder) =
        std::env::var_os("FLINTLITE_SEEDS").map(|seeds| std::path::Path::new(&seeds).join("bundles"))
    {
        std::fs::create_dir_all(&folder).unwrap();
        (0..)
            .zip(&seeds)
            .for_each(|(index, seed)| std::fs::write(folder.join(index.to_string()), seed).unwrap());
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut loads = [0, 0];
    for seed in seeds.iter().cycle().take(300) {
        let mut file = seed.clone();
        for _ in 0..3 {
            // The header and the metadata come first.
            let end = if random.bool() { 1200 } else { file.len() };
            file[random.usize(..end)] ^= 1 << random.u8(..8);
        }
        loads[usize::from(exercise(&file))] += 1;
    }
    assert!(loads.iter().all(|&count| count > 20), "{loads:?}");
}
