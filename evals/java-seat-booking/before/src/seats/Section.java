package seats;

import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

public final class Section {
    private static final Map<String, Section> KNOWN = new ConcurrentHashMap<>();

    private final String name;

    private Section(String name) {
        this.name = name;
    }

    public static Section named(String name) {
        String key = name.strip().toUpperCase(Locale.ROOT);
        if (key.isEmpty()) {
            throw new IllegalArgumentException("a section needs a name");
        }
        return KNOWN.computeIfAbsent(key, Section::new);
    }

    public String name() {
        return name;
    }

    @Override
    public String toString() {
        return name;
    }
}
