//! Pictures and sound.

use flintlite_schema::DataType;
use hound::{SampleFormat, WavSpec, WavWriter};
use image::{DynamicImage, ImageBuffer, ImageEncoder, Rgb, RgbImage, Rgba, RgbaImage};

use crate::metadata::{normalised, sampled};
use crate::models::{echo, floats, port, typed};
use crate::shell::Shell;

/// A shell with `p.png`, two pixels wide and one high.
fn with_picture() -> (Shell, RgbImage) {
    let shell = Shell::new();
    let picture = RgbImage::from_vec(2, 1, vec![0, 51, 102, 153, 204, 255]).unwrap();
    picture.save(shell.path("p.png")).unwrap();
    (shell, picture)
}

#[test]
fn every_picture_format_gives_the_same_pixels() {
    let (shell, picture) = with_picture();
    let dynamic = DynamicImage::from(picture.clone());
    ["p.bmp", "p.webp", "p.tiff", "p.gif"].iter().for_each(|name| picture.save(shell.path(name)).unwrap());
    dynamic.to_rgba16().save(shell.path("deep.png")).unwrap();
    shell.write("misnamed.jpg", shell.read("p.png")).model("m", typed(DataType::U8, &[1, 1, 2, 3]));

    // Stored on its side, with the EXIF orientation that turns it clockwise.
    let mut bytes = Vec::new();
    let mut encoder = image::codecs::png::PngEncoder::new(&mut bytes);
    encoder
        .set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into())
        .unwrap();
    dynamic.rotate270().write_with_encoder(encoder).unwrap();
    shell.write("turned.png", bytes);
    for name in ["p.png", "p.bmp", "p.webp", "p.tiff", "p.gif", "deep.png", "misnamed.jpg", "turned.png"] {
        assert_eq!(shell.values(&format!("m {name}")), [0.0, 51.0, 102.0, 153.0, 204.0, 255.0], "{name}");
    }
}

#[test]
fn a_cut_off_jpeg_is_refused() {
    let shell = Shell::new();
    let whole = shell.copy("models/cat.jpg").model("m", typed(DataType::U8, &[1, 2, 2, 3])).read("cat.jpg");
    let thumbnail = b"\xff\xd8\xff\xe5\x00\x04\xff\xd9";
    shell.write("cut.jpg", [thumbnail, &whole[2..whole.len() / 2]].concat());
    assert!(shell.transcript(&["run m cut.jpg"]).ends_with("the JPEG file is cut off\nexit 1\n"));
    shell.write("more.jpg", [thumbnail, &whole[2..], b"a video"].concat());
    assert_eq!(shell.values("m more.jpg"), shell.values("m cat.jpg"));
}

#[test]
fn grey_and_alpha() {
    let shell = Shell::new();
    RgbaImage::from_pixel(3, 3, Rgba([0, 255, 0, 51])).save(shell.path("faint.png")).unwrap();
    ImageBuffer::from_pixel(3, 3, image::Luma([0x4040u16])).save(shell.path("grey.png")).unwrap();
    RgbImage::from_pixel(3, 3, Rgb([0, 100, 0])).save(shell.path("green.png")).unwrap();
    for channels in [1, 3, 4] {
        shell.model(&format!("m{channels}"), typed(DataType::U8, &[1, 1, 1, channels]));
    }
    assert_eq!(shell.values("m3 faint.png"), [204.0, 255.0, 204.0]);
    assert_eq!(shell.values("m4 faint.png --fourth-channel alpha"), [0.0, 255.0, 0.0, 51.0]);
    assert_eq!(shell.values("m4 green.png --fourth-channel zero"), [0.0, 100.0, 0.0, 0.0]);
    assert!(shell.transcript(&["run m4 faint.png"]).contains("add --fourth-channel"));
    assert_eq!(shell.values("m3 grey.png"), [64.0; 3]);
    assert_eq!(shell.values("m1 green.png"), [59.0]);
}

#[test]
fn layout_and_normalisation() {
    let (shell, _) = with_picture();
    shell
        .model("nhwc", floats(&[1, 1, 2, 3]))
        .model("nchw", floats(&[1, 3, 1, 2]))
        .model("flat", floats(&[1, 6]));
    shell.model("any", typed(DataType::U8, &[-1, -1, -1, 3])).model("batch", floats(&[8, 1, 2, 3]));
    shell.model("int8", echo(&[port("x", DataType::I8, &[1, 1, 2, 3]).quantized(1.0, -128)]));
    shell.model("told", normalised(floats(&[1, 1, 2, 3]), &[0.0, 51.0, 102.0], &[51.0]));
    insta::assert_snapshot!(shell.transcript(&[
        "run nhwc p.png",
        "run nhwc p.png --normalize signed",
        "run nhwc p.png --normalize unit --bgr",
        "run nhwc p.png --normalize raw",
        "run nhwc p.png --normalize imagenet",
        "run nchw p.png --std 255",
        "run told p.png",
        "run told p.png --mean -1",
        "run int8 p.png",
        "run any p.png",
        "run nhwc p.png --mean 1,2",
        "run flat p.png",
        "run batch p.png --normalize raw",
    ]));
}

fn wav<S: hound::Sample + Copy>(shell: &Shell, name: &str, spec: WavSpec, samples: &[S]) {
    let mut writer = WavWriter::create(shell.path(name), spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
}

#[test]
fn windows_of_sub_byte_outputs_are_joined_by_element() {
    let shell = Shell::new();
    let spec = WavSpec { channels: 1, sample_rate: 4, bits_per_sample: 16, sample_format: SampleFormat::Int };
    wav(&shell, "two.wav", spec, &[0i16; 4]);
    for dtype in [DataType::I2, DataType::I4] {
        let mut model = echo(&[port("sound", DataType::F32, &[2]), port("y", dtype, &[3])]);
        model.subgraphs[0].outputs.remove(0);
        shell.model("m", model).stdout("run m two.wav [1,-1,-2] --sample-rate 4 --output all.npz");
        shell.model("bytes", typed(DataType::I8, &[2, 3]));
        assert_eq!(shell.values("bytes all.npz"), [1.0, -1.0, -2.0, 1.0, -1.0, -2.0], "{dtype}");
    }
}

/// The files in `data` hold the same tone, and were written by libsndfile.
#[test]
fn every_sound_format_is_resampled_to_the_same_tone() {
    let shell = Shell::new();
    let spec =
        WavSpec { channels: 1, sample_rate: 44100, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let tone = |at: u32| (16384.0 * (f64::from(at) / 44.1 * std::f64::consts::TAU).sin()) as i16;
    wav(&shell, "tone.wav", spec, &(0..2205).map(tone).collect::<Vec<_>>());
    for (name, stand_in) in [("none.wav", 0), ("sox.wav", 0x7fff_f000), ("ffmpeg.wav", u32::MAX)] {
        let mut streamed = shell.read("tone.wav");
        for length in [4, 40] {
            streamed[length..][..4].copy_from_slice(&stand_in.to_le_bytes());
        }
        shell.write(name, streamed);
    }
    shell.copy("cli/tests/cli/data/tone.flac").copy("cli/tests/cli/data/tone.mp3");
    shell.model("m", sampled(floats(&[-1]), 16000));
    for name in ["tone.wav", "none.wav", "sox.wav", "ffmpeg.wav", "tone.flac", "tone.mp3"] {
        let samples = shell.values(&format!("m {name}"));
        assert_eq!(samples.len(), 800, "{name}");
        // A period of 1 kHz is 16 samples, and the mean square of a sine is half its peak's square.
        let middle = &samples[160..640];
        assert!(middle.windows(9).all(|run| (run[0] + run[8]).abs() < 0.03), "{name}");
        assert!((middle.iter().map(|x| x * x).sum::<f64>() / 480.0 - 0.125).abs() < 0.015, "{name}");
    }
    shell.write("cut.wav", &shell.read("tone.wav")[..2000]);
    assert!(shell.transcript(&["run m cut.wav"]).contains("the file is cut off"));
}

#[test]
fn strays_in_a_folder_are_no_failure() {
    let (shell, _) = with_picture();
    shell.model("m", normalised(floats(&[1, 1, 1, 3]), &[0.0], &[1.0]));
    shell.write("in/a.png", shell.read("p.png")).write("in/no_extension", shell.read("p.png"));
    shell
        .write("in/Thumbs.db", [0xd0, 0xcf])
        .write("in/notes.txt", "holiday")
        .write("in/labels.csv", "a.png,1");
    insta::assert_snapshot!(shell.transcript(&["run m in", "run m in/a.png in/notes.txt"]));
}

#[test]
fn a_picture_past_the_limit_is_refused_by_its_header() {
    let (shell, picture) = with_picture();
    picture.save(shell.path("p.bmp")).unwrap();
    let mut bytes = shell.read("p.bmp");
    bytes[18..26].copy_from_slice(&[20_000u32, 15_000].map(u32::to_le_bytes).concat());
    shell.write("huge.bmp", bytes).model("m", typed(DataType::U8, &[1, 1, 2, 3]));
    let transcript = shell.transcript(&["run m huge.bmp"]);
    assert!(transcript.contains("20000 by 15000, or 300 megapixels, past the limit of 250"), "{transcript}");
}

#[test]
fn sound() {
    let shell = Shell::new();
    let spec = WavSpec { channels: 1, sample_rate: 4, bits_per_sample: 16, sample_format: SampleFormat::Int };
    wav(&shell, "mono.wav", spec, &[16384i16, -32768, 8192, 0, -16384]);
    wav(
        &shell,
        "stereo.wav",
        WavSpec { channels: 2, bits_per_sample: 24, ..spec },
        &[1 << 22, 0, -1 << 23, 0],
    );
    let float =
        WavSpec { sample_rate: 44100, bits_per_sample: 32, sample_format: SampleFormat::Float, ..spec };
    wav(&shell, "float.wav", float, &[0.5f32, 1.0]);
    shell.model("m", sampled(floats(&[2]), 4)).model("any", floats(&[-1, -1]));
    shell.model("pcm", typed(DataType::I16, &[1, 2])).model("features", floats(&[1, 49, 10]));
    shell.model("spectrum", echo(&[port("x", DataType::I8, &[1, 1960]).quantized(0.1, -128)]));
    insta::assert_snapshot!(shell.transcript(&[
        "run m mono.wav --output all.npz",
        "run any all.npz",
        "run m stereo.wav",
        "run any mono.wav",
        "run any mono.wav --sample-rate 4",
        "run pcm float.wav --sample-rate 44100",
        "run m float.wav",
        "run features mono.wav",
        "run spectrum mono.wav --sample-rate 4",
    ]));
}
