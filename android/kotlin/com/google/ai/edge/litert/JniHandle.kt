package com.google.ai.edge.litert

import java.util.concurrent.atomic.AtomicBoolean

/** Something that cannot be used once it is closed. Closing it again does nothing. */
abstract class JniHandle internal constructor() : AutoCloseable {
  private val open = AtomicBoolean(true)

  protected abstract fun destroy()

  protected fun assertNotDestroyed() = check(open.get()) { "The handle has been destroyed." }

  final override fun close() {
    if (open.getAndSet(false)) destroy()
  }
}
