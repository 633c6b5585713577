package org.tensorflow.lite;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Owns a native interpreter. Whoever calls {@link #handle} must hold this object's lock for as long
 * as it uses the result: that is what makes closing and sharing safe.
 */
final class Session {
  final Cancellation cancellation = new Cancellation();
  private final Delegates delegates = new Delegates();
  private final Map<Integer, Entry> entries = new HashMap<>();
  private final Map<Integer, Set<TensorImpl>> watched = new HashMap<>();
  private long handle;
  private List<String> signatureKeys;
  /** The native model reads it in place. */
  private ByteBuffer modelBuffer;

  /** {@code model} is a File or a ByteBuffer. {@code accelerator} names one that no delegate stands for, or is null. */
  static Session open(Object model, InterpreterApi.Options options, String accelerator) {
    TensorFlowLite.init();
    Session session = new Session();
    if (accelerator != null) {
      session.delegates.accelerator(accelerator);
    }
    synchronized (session) {
      try {
        session.start(model, options);
      } catch (RuntimeException e) {
        session.close();
        throw e;
      }
    }
    return session;
  }

  private void start(Object model, InterpreterApi.Options options) {
    if (options.getAccelerationConfig() != null) {
      options.getAccelerationConfig().apply(options);
    }
    int threads = delegates.passOver(options);
    if (!(model instanceof File)) {
      modelBuffer = checked((ByteBuffer) model);
    }
    try {
      handle =
          modelBuffer != null
              ? Native.wrap(modelBuffer, threads, options.allowFp16)
              : Native.open(
                  ((File) model).getAbsolutePath().getBytes(StandardCharsets.UTF_8), threads, options.allowFp16);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("Internal error: Cannot create interpreter: " + e.getMessage());
    }
    if (options.isCancellable()) {
      cancellation.enable(handle);
    }
    signatureKeys = Strings.decodeText(Native.signatureKeys(handle));
    entry(Entry.MAIN).allocate();
  }

  private static ByteBuffer checked(ByteBuffer model) {
    if (model instanceof MappedByteBuffer
        || (model != null && model.isDirect() && model.order() == ByteOrder.nativeOrder())) {
      return model;
    }
    throw new IllegalArgumentException(
        "Model ByteBuffer should be either a MappedByteBuffer, or direct and in native order.");
  }

  boolean isOpen() {
    return handle != 0;
  }

  long handle() {
    if (handle == 0) {
      throw new IllegalStateException("Internal error: The Interpreter has already been closed.");
    }
    return handle;
  }

  List<String> signatureKeys() {
    handle();
    return signatureKeys;
  }

  Entry entry(int id) {
    handle();
    if (!entries.containsKey(id)) {
      entries.put(id, new Entry(this, id));
    }
    return entries.get(id);
  }

  /** A null key stands for the only signature. */
  Entry signature(String key) {
    List<String> keys = signatureKeys();
    int id = key == null && keys.size() == 1 ? 0 : keys.indexOf(key);
    if (id < 0) {
      throw new IllegalArgumentException(
          "Input error: Signature " + key + " not found. The model has " + keys);
    }
    return entry(id);
  }

  Set<TensorImpl> watchedIn(int subgraph) {
    if (!watched.containsKey(subgraph)) {
      watched.put(subgraph, new HashSet<TensorImpl>());
    }
    return watched.get(subgraph);
  }

  synchronized void close() {
    cancellation.close();
    if (handle != 0) {
      long deleted = handle;
      handle = 0;
      Native.delete(deleted);
    }
    modelBuffer = null;
    delegates.close();
  }

  /** Android has no Cleaner before API level 33. */
  @Override
  protected void finalize() {
    close();
  }
}
