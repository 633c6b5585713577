import static org.junit.Assert.assertThrows;

import java.io.File;
import org.junit.Test;
import org.tensorflow.lite.TensorFlowLite;

/** Runs in a JVM of its own, whose path lacks the native library. */
public class MissingLibraryTest {
  @Test
  public void isALinkErrorUntilTheAppLoadsIt() {
    assertThrows(UnsatisfiedLinkError.class, TensorFlowLite::init);
    assertThrows(UnsatisfiedLinkError.class, () -> Models.open("offset"));
    System.load(new File(System.getProperty("test.library")).getAbsolutePath());
    TensorFlowLite.init();
    Models.open("offset").close();
  }
}
