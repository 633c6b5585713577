//! A sound file as a stream of mono samples from -1 to 1.

use anyhow::{Context, Result, ensure};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::FORMAT_ID_MP3;
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::core::meta::MetadataOptions;

use crate::files::Opened;

pub struct Recording {
    pub rate: u32,
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    /// The samples that the header promises, and that have not come yet.
    due: u64,
    interleaved: Vec<f32>,
}

impl Recording {
    pub fn open(mut file: Opened) -> Result<Self> {
        mark_streamed_wav(&mut file.head);
        let source =
            MediaSourceStream::new(Box::new(ReadOnlySource::new(file.into_reader())), Default::default());
        let probe = symphonia::default::get_probe();
        let reader =
            probe.probe(&Hint::new(), source, FormatOptions::default(), MetadataOptions::default())?;
        let track = reader.default_track(TrackType::Audio).context("it has no sound track")?;
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).context("it has no codec")?;
        let decoder =
            symphonia::default::get_codecs().make_audio_decoder(codec, &AudioDecoderOptions::default())?;
        let rate = codec.sample_rate.filter(|&rate| rate > 0).context("it has no sample rate")?;
        // An MP3 file's length is an estimate.
        let due = track.num_frames.filter(|_| reader.format_info().format != FORMAT_ID_MP3).unwrap_or(0);
        Ok(Self { rate, reader, decoder, due, interleaved: Vec::new() })
    }

    /// Appends some samples, each the mean of the channels. False at the end.
    pub fn read(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let packet = match self.reader.next_packet() {
            Err(Error::IoError(error)) if error.kind() == std::io::ErrorKind::UnexpectedEof => None,
            packet => packet?,
        };
        let Some(packet) = packet.filter(|packet| !packet.data.is_empty()) else {
            ensure!(self.due == 0, "the file is cut off: {} more samples were due", self.due);
            return Ok(false);
        };
        let decoded = self.decoder.decode(&packet)?;
        let channels = decoded.spec().channels().count().max(1);
        decoded.copy_to_vec_interleaved(&mut self.interleaved);
        self.due = self.due.saturating_sub(decoded.frames() as u64);
        samples.extend(
            self.interleaved.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32),
        );
        Ok(true)
    }
}

/// A program that writes WAV to a pipe cannot know the length. Each has its own stand-in: nothing, or about
/// 2 or 4 GB. This writes the one that the reader knows.
fn mark_streamed_wav(head: &mut [u8]) {
    const RIFF_LENGTH: usize = 4;
    const FIRST_CHUNK: usize = 12;
    const LEAST_STAND_IN: u32 = 0x7ff0_0000;
    if !head.starts_with(b"RIFF") {
        return;
    }
    let mut at = FIRST_CHUNK;
    while let Some(&[a, b, c, d, ref length @ ..]) = head.get(at..).and_then(<[u8]>::first_chunk::<8>) {
        let length = u32::from_le_bytes(*length);
        if [a, b, c, d] == *b"data" {
            if length == 0 || length >= LEAST_STAND_IN {
                head[at + 4..][..4].fill(0xff);
            }
            head[RIFF_LENGTH..][..4].fill(0xff);
            return;
        }
        at = at.saturating_add(8).saturating_add(length as usize).saturating_add(length as usize % 2);
    }
}
