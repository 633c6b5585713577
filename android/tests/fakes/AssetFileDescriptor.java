package android.content.res;

import java.io.Closeable;
import java.io.File;
import java.io.FileDescriptor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;

/** Stands in for Android's. As in an APK, the asset starts part of the way into a file. */
public final class AssetFileDescriptor implements Closeable {
  private static final int OFFSET = 100;
  private final File archive = File.createTempFile("assets", null);
  private final RandomAccessFile opened = new RandomAccessFile(archive, "rw");

  AssetFileDescriptor(File asset) throws IOException {
    archive.deleteOnExit();
    opened.seek(OFFSET);
    opened.write(Files.readAllBytes(asset.toPath()));
  }

  public FileDescriptor getFileDescriptor() throws IOException {
    return opened.getFD();
  }

  public long getStartOffset() {
    return OFFSET;
  }

  public long getLength() {
    return archive.length() - OFFSET;
  }

  @Override
  public void close() throws IOException {
    opened.close();
  }
}
