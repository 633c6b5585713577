package com.google.ai.edge.litert

import android.content.Context

/** Flintlite uses no NPU, so its own checkers all say no, and an app picks its model for the CPU. */
interface NpuCompatibilityChecker {
  fun isDeviceSupported(): Boolean

  companion object {
    val Default: NpuCompatibilityChecker = NoNpu
    val GoogleTensor: NpuCompatibilityChecker = NoNpu
    val Mediatek: NpuCompatibilityChecker = NoNpu
    val Qualcomm: NpuCompatibilityChecker = NoNpu
    val Samsung: NpuCompatibilityChecker = NoNpu
  }
}

private object NoNpu : NpuCompatibilityChecker {
  override fun isDeviceSupported() = false
}

/** Where an NPU's libraries are. Flintlite never asks. */
interface NpuAcceleratorProvider {
  fun isDeviceSupported(): Boolean

  fun isLibraryReady(): Boolean

  fun getLibraryDir(): String

  suspend fun downloadLibrary()
}

/** For libraries that are in the app itself. */
class BuiltinNpuAcceleratorProvider @JvmOverloads constructor(
  private val context: Context,
  private val npuCompatibilityChecker: NpuCompatibilityChecker = NoNpu,
) : NpuAcceleratorProvider {
  override fun isDeviceSupported() = npuCompatibilityChecker.isDeviceSupported()

  override fun isLibraryReady() = true

  override fun getLibraryDir(): String = context.applicationInfo.nativeLibraryDir

  override suspend fun downloadLibrary() = Unit
}
