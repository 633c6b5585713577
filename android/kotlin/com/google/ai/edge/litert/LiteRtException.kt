package com.google.ai.edge.litert

/** A failure. As in LiteRT, only its message can be read. */
class LiteRtException(@Suppress("UNUSED_PARAMETER") status: Status, message: String) : Exception(message) {
  constructor(code: Int, message: String) : this(Status.fromCode(code), message)
}

/** LiteRT's status codes, of which Flintlite uses a few. */
enum class Status(val code: Int) {
  Ok(0), ErrorInvalidArgument(1), ErrorMemoryAllocationFailure(2), ErrorRuntimeFailure(3),
  ErrorMissingInputTensor(4), ErrorUnsupported(5), ErrorNotFound(6), ErrorTimeoutExpired(7),
  ErrorWrongVersion(8), ErrorUnknown(9), ErrorAlreadyExists(10), ErrorCancelled(11),
  ErrorFileIO(500), ErrorInvalidFlatbuffer(501), ErrorDynamicLoading(502), ErrorSerialization(503),
  ErrorCompilation(504),
  ErrorIndexOOB(1000), ErrorInvalidIrType(1001), ErrorInvalidGraphInvariant(1002), ErrorGraphModification(1003),
  ErrorInvalidToolConfig(1500),
  LegalizeNoMatch(2000), ErrorInvalidLegalization(2001),
  PatternNoMatch(3000), ErrorInvalidTransformation(3001),
  ErrorUnsupportedRuntimeVersion(4000), ErrorUnsupportedCompilerVersion(4001),
  ErrorIncompatibleByteCodeVersion(4002),
  ErrorUnsupportedShapeInferencedOp(5000), ErrorShapeInferenceFailed(5001);

  companion object {
    fun fromCode(code: Int): Status =
      entries.find { it.code == code } ?: throw IllegalArgumentException("There is no status $code.")
  }
}

internal fun fail(status: Status, message: String): Nothing = throw LiteRtException(status, message)

/** Gives the failures of the `org.tensorflow.lite` layer this API's type. */
internal inline fun <T> failingAs(status: Status, call: () -> T): T =
  try {
    call()
  } catch (e: IllegalArgumentException) {
    fail(status, e.message.orEmpty())
  } catch (e: IllegalStateException) {
    fail(status, e.message.orEmpty())
  }
