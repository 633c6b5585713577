// Apps pass these arguments to LiteRT's accelerators, and the CPU needs none of them.
@file:Suppress("UNUSED_PARAMETER")

package com.google.ai.edge.litert

import android.content.Context

/** Where a model should run. Whichever is asked for, it runs on the CPU. */
enum class Accelerator(val value: Int) {
  NONE(0), CPU(1), GPU(2), NPU(3);

  companion object
}

/** What LiteRT's models share. In Flintlite it holds nothing. */
class Environment private constructor() : JniHandle() {
  enum class Option(val value: Int) {
    CompilerPluginLibraryDir(0), DispatchLibraryDir(1), SystemRuntimeHandle(23), SystemGpuAcceleratorHandle(30),
  }

  /** The CPU alone. */
  @Throws(LiteRtException::class)
  fun getAvailableAccelerators(): Set<Accelerator> {
    assertNotDestroyed()
    return setOf(Accelerator.CPU)
  }

  override fun destroy() {}

  companion object {
    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    fun create(options: Map<Option, String> = emptyMap()) = Environment()

    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    fun create(npuAcceleratorProvider: NpuAcceleratorProvider, options: Map<Option, String> = emptyMap()) =
      Environment()

    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    fun create(context: Context, options: Map<Option, String> = emptyMap(), enableCompilerCache: Boolean = true) =
      Environment()

    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    fun create(
      context: Context,
      npuAcceleratorProvider: NpuAcceleratorProvider,
      options: Map<Option, String> = emptyMap(),
      enableCompilerCache: Boolean = true,
    ) = Environment()
  }
}
