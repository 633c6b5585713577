package com.google.ai.edge.litert

/** A tensor's element type and shape. */
data class TensorType @JvmOverloads constructor(val elementType: ElementType, val layout: Layout? = null) {
  enum class ElementType { INT, FLOAT, INT8, BOOLEAN, INT64 }

  /** Flintlite's tensors are dense, so it gives no strides. */
  data class Layout @JvmOverloads constructor(val dimensions: List<Int>, val strides: List<Int> = emptyList()) {
    @JvmOverloads
    constructor(dimensions: IntArray, strides: IntArray = IntArray(0)) : this(dimensions.toList(), strides.toList())

    val rank: Int get() = dimensions.size
    val hasStrides: Boolean get() = strides.isNotEmpty()
  }
}

/** What a tensor's buffer must be. `bufferSize` is in bytes. */
data class TensorBufferRequirements(
  val supportedTypes: List<TensorBufferType>,
  val bufferSize: Int,
  val strides: List<Int>,
) {
  constructor(supportedTypes: IntArray, bufferSize: Int, strides: IntArray) :
    this(supportedTypes.map(TensorBufferType::of), bufferSize, strides.toList())
}

/** LiteRT's kinds of memory, of which Flintlite has `HostMemory`. */
enum class TensorBufferType(private val code: Int) {
  Unknown(0), HostMemory(1), Ahwb(2), Ion(3), DmaBuf(4), FastRpc(5), GlBuffer(6), GlTexture(7),
  OpenClBuffer(10), OpenClBufferFp16(11), OpenClTexture(12), OpenClTextureFp16(13), OpenClBufferPacked(14),
  OpenClImageBuffer(15), OpenClImageBufferFp16(16),
  WebGpuBuffer(20), WebGpuBufferFp16(21), WebGpuTexture(22), WebGpuTextureFp16(23), WebGpuImageBuffer(24),
  WebGpuImageBufferFp16(25), WebGpuBufferPacked(26),
  VulkanBuffer(40), VulkanBufferFp16(41), VulkanTexture(42), VulkanTextureFp16(43), VulkanImageBuffer(44),
  VulkanImageBufferFp16(45), VulkanBufferPacked(46);

  companion object {
    fun of(type: Int): TensorBufferType = entries.find { it.code == type } ?: Unknown
  }
}
