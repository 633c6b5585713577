//! `flintlite bench` for a language model's bundle: tokens a second.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use flintlite::inspect::steps;
use flintlite_text::{Bundle, Decoder, Options, Sampler};
use serde_json::{Map, json};

use super::profile::{self, Profile};
use super::{Args, milliseconds};
use crate::terminal::{self, Page, bytes, counted};
use crate::{files, language, session};

const PREFILL_TOKENS: usize = 128;
const DECODE_TOKENS: usize = 48;
const RUNS: u32 = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Language models")]
pub struct LanguageArgs {
    /// Tokens in the prompt [default: 128]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    prefill: Option<u32>,
    /// Tokens to generate [default: 48]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    decode: Option<u32>,
}

impl LanguageArgs {
    pub fn are_given(&self) -> bool {
        self.prefill.or(self.decode).is_some()
    }

    /// The defaults shrink to fit a small cache.
    fn counts(&self, capacity: usize) -> Result<(usize, usize)> {
        let prefill = self.prefill.map_or(PREFILL_TOKENS.min(capacity.div_ceil(2)), |count| count as usize);
        let room = capacity.saturating_sub(prefill);
        let decode = self.decode.map_or(DECODE_TOKENS.min(room).max(1), |count| count as usize);
        ensure!(
            decode <= room,
            "{prefill} and {decode} tokens do not fit in the cache, which holds {capacity}"
        );
        Ok((prefill, decode))
    }
}

struct Bench {
    bundle: Bundle,
    decoder: Decoder,
    sampler: Sampler,
    prompt: Vec<u32>,
    /// In the order of the bundle's signatures, while profiling.
    profiles: Vec<Profile>,
}

impl Bench {
    fn prefill(&mut self) -> Result<Duration> {
        self.decoder.rewind(0);
        let started = Instant::now();
        self.decoder.prefill(&self.prompt)?;
        let time = started.elapsed();
        self.record(|rows| rows > 1)?;
        Ok(time)
    }

    /// It goes on past any stop.
    fn decode(&mut self, count: usize) -> Result<Duration> {
        let mut time = Duration::ZERO;
        let mut token = self.prompt[0];
        for _ in 0..count {
            let started = Instant::now();
            token = self.sampler.sample(&self.decoder.decode(token)?)?;
            time += started.elapsed();
            self.record(|rows| rows == 1)?;
        }
        Ok(time)
    }

    fn record(&mut self, has_run: impl Fn(usize) -> bool) -> Result<()> {
        for ((key, rows), profile) in self.bundle.signatures().zip(&mut self.profiles) {
            if has_run(rows) {
                profile.add(&self.decoder.runner(key)?);
            }
        }
        Ok(())
    }
}

pub fn bench(path: &Path, args: &Args, threads: usize) -> Result<()> {
    ensure!(args.inputs.is_empty(), "a language model takes no inputs here: use --prefill and --decode");
    let started = Instant::now();
    let bundle = language::open(path)?;
    let (prefill_tokens, decode_tokens) = args.language.counts(bundle.context_length())?;
    let options = Options::new().threads(threads).limits(args.session.limits.limits());
    let decoder = Decoder::new(&bundle, &options.profile(args.profile || args.trace.is_some()))?;
    let load = started.elapsed();
    let canceller = decoder.canceller();
    let _watchdog =
        args.session.timeout.map(|timeout| session::watchdog(timeout, move || canceller.cancel()));

    let mut random = fastrand::Rng::with_seed(0);
    let prompt = (0..prefill_tokens).map(|_| random.u32(..bundle.vocabulary_size() as u32)).collect();
    let mut bench =
        Bench { sampler: Sampler::new(bundle.sampling())?, bundle, decoder, prompt, profiles: Vec::new() };
    bench.prefill()?;
    bench.decode(1)?;
    let first_token = started.elapsed();

    if args.profile {
        bench.profiles = bench.bundle.signatures().map(|_| Profile::default()).collect();
    }
    let runs = args.runs.unwrap_or(RUNS);
    let times = (0..runs).map(|_| Ok((bench.prefill()?, bench.decode(decode_tokens)?)));
    let (prefills, decodes) = times.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let prefill_rate = prefill_tokens as f64 / median(prefills).as_secs_f64();
    let decode_rate = decode_tokens as f64 / median(decodes).as_secs_f64();
    let private = private_bytes();

    let mut page = Page::default();
    page.heading(&format!("{} on {}", counted(runs as usize, "run"), counted(threads, "thread")));
    let rows = [
        ["load".into(), format!("{:.0} ms", milliseconds(load))],
        ["first token".into(), format!("{:.0} ms", milliseconds(first_token))],
        [format!("prefill of {prefill_tokens}"), format!("{prefill_rate:.1} tokens/s")],
        [format!("decode of {decode_tokens}"), format!("{decode_rate:.1} tokens/s")],
    ];
    page.table("<>", rows.into_iter().chain(private.map(|count| ["private memory".into(), bytes(count)])));
    let mut report = json!({
        "runs": runs,
        "threads": threads,
        "prefill_tokens": prefill_tokens,
        "decode_tokens": decode_tokens,
        "load_ms": milliseconds(load),
        "first_token_ms": milliseconds(first_token),
        "prefill_tokens_per_s": prefill_rate,
        "decode_tokens_per_s": decode_rate,
        "private_bytes": private,
    });
    if args.profile {
        report["profiles"] = profiles(&mut bench, &mut page)?.into();
    }
    if args.json {
        terminal::print_json(&report)?
    } else {
        page.print()?
    }
    args.trace.as_ref().map_or(Ok(()), |path| write_trace(&mut bench, path))
}

/// Adds a table for each signature that ran, and gives the same as JSON.
fn profiles(bench: &mut Bench, page: &mut Page) -> Result<Map<String, serde_json::Value>> {
    let mut tables = Map::new();
    for ((key, _), profile) in bench.bundle.signatures().zip(&bench.profiles) {
        let ops = profile.by_op(&steps(&bench.decoder.runner(key)?));
        if !ops.is_empty() {
            page.section(&format!("Signature {key}"));
            profile::describe(&ops, page);
            tables.insert(key.into(), profile::json(&ops));
        }
    }
    Ok(tables)
}

/// The last invoke of each signature.
fn write_trace(bench: &mut Bench, path: &Path) -> Result<()> {
    let mut rows = Vec::new();
    for (key, _) in bench.bundle.signatures() {
        rows.extend(steps(&bench.decoder.runner(key)?));
    }
    rows.sort_by_key(|step| step.timing);
    files::write(path, profile::trace(&rows).to_string().as_bytes())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// The process's resident memory that no file backs, where the system tells it.
fn private_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<usize>().ok()? * 1024)
}
