package com.google.ai.edge.litert

import java.nio.Buffer
import java.nio.ByteBuffer
import java.nio.ByteOrder

/**
 * The values of an input or an output, which start as zeros and outlive their model.
 *
 * A write may fill only its start, and with any type. A read gives one value for each element.
 */
class TensorBuffer internal constructor(size: Int, private val elements: Int) : JniHandle() {
  private val memory = ByteBuffer.allocateDirect(size)

  @Throws(LiteRtException::class)
  fun writeFloat(data: FloatArray) {
    start(data.size, Float.SIZE_BYTES).asFloatBuffer().put(data)
  }

  @Throws(LiteRtException::class)
  fun writeInt(data: IntArray) {
    start(data.size, Int.SIZE_BYTES).asIntBuffer().put(data)
  }

  @Throws(LiteRtException::class)
  fun writeLong(data: LongArray) {
    start(data.size, Long.SIZE_BYTES).asLongBuffer().put(data)
  }

  @Throws(LiteRtException::class)
  fun writeInt8(data: ByteArray) {
    start(data.size).put(data)
  }

  @Throws(LiteRtException::class)
  fun writeBoolean(data: BooleanArray) = writeInt8(ByteArray(data.size) { if (data[it]) 1 else 0 })

  @Throws(LiteRtException::class)
  fun readFloat() = FloatArray(elements).also { start(elements, Float.SIZE_BYTES).asFloatBuffer().get(it) }

  @Throws(LiteRtException::class)
  fun readInt() = IntArray(elements).also { start(elements, Int.SIZE_BYTES).asIntBuffer().get(it) }

  @Throws(LiteRtException::class)
  fun readLong() = LongArray(elements).also { start(elements, Long.SIZE_BYTES).asLongBuffer().get(it) }

  @Throws(LiteRtException::class)
  fun readInt8() = ByteArray(elements).also { start(elements).get(it) }

  @Throws(LiteRtException::class)
  fun readBoolean(): BooleanArray {
    val bytes = readInt8()
    return BooleanArray(elements) { bytes[it].toInt() != 0 }
  }

  /** A view of the first `count` values of `width` bytes. */
  internal fun start(count: Int, width: Int = 1): ByteBuffer {
    assertNotDestroyed()
    val wanted = count.toLong() * width
    if (wanted > memory.capacity()) {
      fail(Status.ErrorRuntimeFailure, "The TensorBuffer has ${memory.capacity()} bytes, but $wanted are needed.")
    }
    val view = memory.duplicate()
    // Before API level 28, only `Buffer` has this method.
    (view as Buffer).limit(wanted.toInt())
    return view.slice().order(ByteOrder.nativeOrder())
  }

  /** As `start`, for an output. One whose shape depends on data may leave a rest, which is zeroed. */
  internal fun overwrite(size: Int): ByteBuffer {
    for (index in size until memory.capacity()) memory.put(index, 0)
    return start(size)
  }

  /** The collector frees the memory, so a run in progress on another thread is safe. */
  override fun destroy() {}

  companion object
}
