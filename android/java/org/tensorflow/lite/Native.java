package org.tensorflow.lite;

import java.nio.Buffer;
import java.nio.ByteBuffer;

/**
 * The native methods. Only {@link Session}'s lock makes them safe to call.
 *
 * <p>An {@code entry} is a signature's position, or -1 for the main subgraph. An {@code index} is a
 * tensor's in its subgraph. Lists of text are in the encoding of {@link Strings}. A failure is an
 * IllegalArgumentException with the runtime's message.
 */
final class Native {
  private Native() {}

  /** Does nothing, once the library is loaded. */
  static native void probe();

  /** One for each big core, up to four. */
  static native int acceleratorThreads();

  static native long open(byte[] path, int threads, boolean allowFp16);

  /** Reads the model in place: keep the buffer until {@link #delete}. */
  static native long wrap(ByteBuffer model, int threads, boolean allowFp16);

  static native void delete(long session);

  /** A handle of its own, which may be used while the session runs. */
  static native long canceller(long session);

  static native void setCancelled(long canceller, boolean cancelled);

  static native void deleteCanceller(long canceller);

  static native byte[] signatureKeys(long session);

  static native void resetVariables(long session);

  static native int subgraph(long session, int entry);

  static native byte[] portNames(long session, int entry, boolean outputs);

  static native int[] portIndices(long session, int entry, boolean outputs);

  /** The indices of its subgraph's inputs or outputs, whose order may not be the signature's. */
  static native int[] subgraphPorts(long session, int entry, boolean outputs);

  static native void resize(long session, int entry, int position, int[] shape);

  /** Does nothing if no shape has changed. */
  static native void allocate(long session, int entry);

  static native void invoke(long session, int entry);

  static native byte[] nameAndType(long session, int entry, int index);

  static native int[] shape(long session, int entry, int index);

  static native int[] shapeSignature(long session, int entry, int index);

  static native float scale(long session, int entry, int index);

  static native int zeroPoint(long session, int entry, int index);

  static native int byteSize(long session, int entry, int index);

  /** The tensor's own memory, to read. It must not be kept, nor reach the user. */
  static native ByteBuffer readView(long session, int entry, int index);

  /** The tensor's own memory, to fill. It must not be kept, nor reach the user. */
  static native ByteBuffer writeView(long session, int entry, int index);

  /** Fills a tensor from the start of a direct buffer, which must be as large. */
  static native void copyIn(long session, int entry, int index, Buffer buffer);

  /** Copies a tensor to a direct buffer, which must have room for it after {@code offset} bytes. */
  static native void copyOut(long session, int entry, int index, Buffer buffer, long offset);

  static native void setStrings(long session, int entry, int index, byte[] encoded);
}
