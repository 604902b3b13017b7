package meters;

import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Objects;

public final class Exporter {
    public record Reading(String meter, LocalDate day, long wattHours) {
        public Reading {
            Objects.requireNonNull(day, "day");
            if (!meter.matches("[A-Z]{2}[0-9]{6}")) {
                throw new IllegalArgumentException("not a meter number: " + meter);
            }
        }
    }

    private Exporter() {}

    public static Path export(List<Reading> readings, Format format, Path folder) throws IOException {
        Path file = folder.resolve("readings." + format.extension());
        try (Writer out = Files.newBufferedWriter(file, StandardCharsets.UTF_8)) {
            format.write(readings, out);
        }
        return file;
    }
}
