package android.content.res;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;

/** Stands in for Android's, with the files of a folder. */
public final class AssetManager {
  private final File folder;
  private final boolean compressed;

  public AssetManager(File folder, boolean compressed) {
    this.folder = folder;
    this.compressed = compressed;
  }

  public InputStream open(String name) throws IOException {
    return new FileInputStream(new File(folder, name));
  }

  public AssetFileDescriptor openFd(String name) throws IOException {
    if (compressed) {
      throw new FileNotFoundException(name + " is compressed");
    }
    return new AssetFileDescriptor(new File(folder, name));
  }
}
