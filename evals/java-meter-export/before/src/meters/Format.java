package meters;

import java.io.IOException;
import java.io.Writer;
import java.util.List;

public enum Format {
    TEXT("txt") {
        @Override
        void write(List<Exporter.Reading> readings, Writer out) throws IOException {
            for (Exporter.Reading reading : readings) {
                out.write(reading.meter() + " used " + reading.wattHours() + " Wh on " + reading.day());
                out.write('\n');
            }
            out.flush();
        }
    };

    private final String extension;

    Format(String extension) {
        this.extension = extension;
    }

    String extension() {
        return extension;
    }

    abstract void write(List<Exporter.Reading> readings, Writer out) throws IOException;
}
