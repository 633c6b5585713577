package com.google.ai.edge.litert

import android.content.res.AssetManager
import java.io.FileInputStream
import java.io.FileNotFoundException
import java.io.IOException
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.channels.FileChannel

/** Maps an asset, or reads it if the app has compressed it. */
internal fun AssetManager.load(name: String): ByteBuffer =
  try {
    map(name) ?: read(name)
  } catch (e: IOException) {
    fail(Status.ErrorNotFound, "Failed to open asset $name: $e")
  }

private fun AssetManager.map(name: String): ByteBuffer? {
  val asset = try {
    openFd(name)
  } catch (_: FileNotFoundException) {
    return null
  }
  return asset.use {
    FileInputStream(it.fileDescriptor).channel.map(FileChannel.MapMode.READ_ONLY, it.startOffset, it.length)
  }
}

private fun AssetManager.read(name: String): ByteBuffer {
  val bytes = open(name).use { it.readBytes() }
  return ByteBuffer.allocateDirect(bytes.size).order(ByteOrder.nativeOrder()).put(bytes)
}
