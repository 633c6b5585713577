//! The native methods of `org.tensorflow.lite.Native`, which documents them.
//!
//! Java's `Session` holds a lock round every use of a handle, and forgets the handle when it deletes
//! it. So a handle is always live and never shared, and the views of tensors do not outlive them.

#![allow(unsafe_code)]

#[macro_use(ensure, error)]
extern crate flintlite_schema;

/// Each body gives a `Result`, whose error is thrown. The class's name has underscores for dots.
macro_rules! natives {
    ($class:literal: $(fn $name:ident($env:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_", $class, "_", stringify!($name)))]
        #[allow(non_snake_case, unused_mut)]
        extern "system" fn $name($env: Env, _class: jclass $(, mut $argument: $type)*) -> $result {
            $env.guard(move || $body)
        }
    )*};
}

mod env;
#[cfg(feature = "text")]
mod text;

use std::marker::PhantomData;
use std::ptr::NonNull;

use flintlite::{Canceller, Interpreter, Model, Options, Result, Runner, Tensor, TensorMut};
use flintlite_schema::{Shape, Strings};
use jni_sys::{jboolean, jclass, jint, jlong};

use env::{Buffer, ByteArray, ByteBuffer, Env, IntArray};

/// A box that Java holds as a `long`.
#[repr(transparent)]
struct Handle<T>(jlong, PhantomData<Box<T>>);

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<T> Handle<T> {
    fn new(value: T) -> Self {
        Self(Box::into_raw(Box::new(value)) as usize as jlong, PhantomData)
    }

    fn get(&mut self) -> &mut T {
        // SAFETY: live and unshared; see the crate's documentation.
        unsafe { &mut *(self.0 as usize as *mut T) }
    }

    /// For a value that has locks of its own, and so is never passed to [`Handle::get`].
    #[cfg(feature = "text")]
    fn shared(&self) -> &T
    where
        T: Sync,
    {
        // SAFETY: Java deletes it only once no call is using it.
        unsafe { &*(self.0 as usize as *const T) }
    }

    fn delete(self) {
        // SAFETY: it came from a box, and this is Java's last use of it.
        drop(unsafe { Box::from_raw(self.0 as usize as *mut T) });
    }
}

type Session = Handle<Interpreter>;

impl Session {
    fn create(model: &Model, threads: jint, allows_f16: bool) -> Result<Self> {
        let options = Options::new().threads(threads.max(1) as usize).allow_f16(allows_f16);
        Interpreter::with_options(model, &options).map(Self::new)
    }

    /// `entry` is a signature's position, or -1 for the main subgraph.
    fn runner(&mut self, entry: jint) -> Result<Runner<'_>> {
        let interpreter = self.get();
        let model = interpreter.model().clone();
        match model.signature_keys().nth(entry as usize) {
            Some(key) => interpreter.signature(key),
            None => Ok(interpreter.main()),
        }
    }

    fn subgraph(&mut self, entry: jint) -> usize {
        self.get().model().file().signatures.get(entry as usize).map_or(0, |signature| signature.subgraph)
    }

    fn read<T>(&mut self, entry: jint, index: jint, read: impl FnOnce(Tensor) -> Result<T>) -> Result<T> {
        read(self.runner(entry)?.tensor(index as usize)?)
    }

    fn write<T>(
        &mut self,
        entry: jint,
        index: jint,
        write: impl FnOnce(TensorMut) -> Result<T>,
    ) -> Result<T> {
        let mut runner = self.runner(entry)?;
        write(runner.tensor_mut(index as usize)?)
    }
}

fn ports<'a>(runner: &'a Runner, outputs: bool) -> Vec<Tensor<'a>> {
    if outputs { runner.outputs().collect() } else { runner.inputs().collect() }
}

fn as_ints(values: impl Iterator<Item = usize>) -> Vec<jint> {
    values.map(|value| value as jint).collect()
}

/// The scale and zero point of a tensor that is quantized as a whole, or zeros.
fn quantization(tensor: Tensor) -> (f32, jint) {
    match tensor.quantization().map(|table| (table.scales, table.zero_points)) {
        Some((&[scale], &[zero_point])) => (scale, zero_point),
        _ => (0.0, 0),
    }
}

natives! {
    "org_tensorflow_lite_Native":

    fn probe(env) -> () {
        Ok(())
    }

    fn acceleratorThreads(env) -> jint {
        Ok(flintlite::accelerator_threads() as jint)
    }

    fn open(env, path: ByteArray, threads: jint, allows_f16: jboolean) -> Session {
        Session::create(&Model::open(&*String::from_utf8_lossy(&env.bytes(&path)))?, threads, allows_f16)
    }

    fn wrap(env, buffer: ByteBuffer, threads: jint, allows_f16: jboolean) -> Session {
        // SAFETY: Java keeps the buffer until it deletes the interpreter, and its user leaves it unchanged.
        let bytes: &'static [u8] = unsafe { env.direct_bytes(&buffer)?.as_ref() };
        Session::create(&Model::from_bytes(bytes)?, threads, allows_f16)
    }

    fn delete(env, session: Session) -> () {
        session.delete();
        Ok(())
    }

    fn canceller(env, session: Session) -> Handle<Canceller> {
        Ok(Handle::new(session.get().canceller()))
    }

    fn setCancelled(env, canceller: Handle<Canceller>, cancelled: jboolean) -> () {
        if cancelled { canceller.get().cancel() } else { canceller.get().reset() }
        Ok(())
    }

    fn deleteCanceller(env, canceller: Handle<Canceller>) -> () {
        canceller.delete();
        Ok(())
    }

    fn signatureKeys(env, session: Session) -> ByteArray {
        env.new_strings(&mut session.get().model().signature_keys())
    }

    fn resetVariables(env, session: Session) -> () {
        session.get().reset_variables()
    }

    fn subgraph(env, session: Session, entry: jint) -> jint {
        Ok(session.subgraph(entry) as jint)
    }

    fn portNames(env, session: Session, entry: jint, outputs: jboolean) -> ByteArray {
        env.new_strings(&mut ports(&session.runner(entry)?, outputs).iter().map(Tensor::name))
    }

    fn portIndices(env, session: Session, entry: jint, outputs: jboolean) -> IntArray {
        env.new_ints(&as_ints(ports(&session.runner(entry)?, outputs).iter().map(Tensor::index)))
    }

    fn subgraphPorts(env, session: Session, entry: jint, outputs: jboolean) -> IntArray {
        let subgraph = session.subgraph(entry);
        let graph = &session.get().model().file().subgraphs[subgraph];
        env.new_ints(&as_ints(if outputs { &graph.outputs } else { &graph.inputs }.iter().copied()))
    }

    fn resize(env, session: Session, entry: jint, position: jint, shape: IntArray) -> () {
        let shape: Vec<_> = env.ints(&shape).into_iter().map(i64::from).collect();
        session.runner(entry)?.resize_input(position as usize, &Shape::from_signed(&shape)?)
    }

    fn allocate(env, session: Session, entry: jint) -> () {
        session.runner(entry)?.allocate()
    }

    fn invoke(env, session: Session, entry: jint) -> () {
        session.runner(entry)?.invoke()
    }

    fn nameAndType(env, session: Session, entry: jint, index: jint) -> ByteArray {
        session.read(entry, index, |tensor| {
            env.new_strings(&mut [tensor.name(), &tensor.dtype().to_string()].into_iter())
        })
    }

    fn shape(env, session: Session, entry: jint, index: jint) -> IntArray {
        session.read(entry, index, |tensor| env.new_ints(&as_ints(tensor.shape().iter().copied())))
    }

    fn shapeSignature(env, session: Session, entry: jint, index: jint) -> IntArray {
        let subgraph = session.subgraph(entry);
        let stored = &session.get().model().file().subgraphs[subgraph].tensors[index as usize];
        env.new_ints(&stored.shape_signature.clone().unwrap_or_else(|| as_ints(stored.shape.iter().copied())))
    }

    fn scale(env, session: Session, entry: jint, index: jint) -> f32 {
        session.read(entry, index, |tensor| Ok(quantization(tensor).0))
    }

    fn zeroPoint(env, session: Session, entry: jint, index: jint) -> jint {
        session.read(entry, index, |tensor| Ok(quantization(tensor).1))
    }

    fn byteSize(env, session: Session, entry: jint, index: jint) -> jint {
        session.read(entry, index, |tensor| {
            let by_shape = tensor.dtype().bytes_for(Shape::from(tensor.shape()).elements());
            let bytes = by_shape.max(tensor.bytes().map_or(0, <[u8]>::len));
            jint::try_from(bytes).map_err(|_| error!(Limit, "the tensor's {bytes} bytes do not fit an int"))
        })
    }

    fn readView(env, session: Session, entry: jint, index: jint) -> ByteBuffer {
        // SAFETY: Java only reads it, before it releases its lock.
        session.read(entry, index, |tensor| unsafe { env.new_view(NonNull::from(tensor.bytes()?)) })
    }

    fn writeView(env, session: Session, entry: jint, index: jint) -> ByteBuffer {
        // SAFETY: Java fills it before its next call.
        session.write(entry, index, |tensor| unsafe { env.new_view(NonNull::from(tensor.bytes_mut()?)) })
    }

    fn copyIn(env, session: Session, entry: jint, index: jint, buffer: Buffer) -> () {
        session.write(entry, index, |tensor| {
            let bytes = tensor.bytes_mut()?;
            // SAFETY: Java has checked that the buffer has that size, and no view of a tensor reaches its user.
            unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(env.address(&buffer)?.as_ptr(), bytes.len()) };
            Ok(())
        })
    }

    fn copyOut(env, session: Session, entry: jint, index: jint, buffer: Buffer, offset: jlong) -> () {
        session.read(entry, index, |tensor| {
            let bytes = tensor.bytes()?;
            // SAFETY: Java has checked that the buffer has room after the offset.
            unsafe { bytes.as_ptr().copy_to_nonoverlapping(env.address(&buffer)?.as_ptr().add(offset as usize), bytes.len()) };
            Ok(())
        })
    }

    fn setStrings(env, session: Session, entry: jint, index: jint, encoded: ByteArray) -> () {
        let count = session.read(entry, index, |tensor| Ok(Shape::from(tensor.shape()).elements()))?;
        let encoded = env.bytes(&encoded);
        let strings: Vec<_> = Strings::parse(&encoded, count)?.iter().collect();
        session.write(entry, index, |tensor| tensor.set_strings(&strings))
    }
}
