package postage;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

public final class Tariff {
    public enum Zone { HOME, NEAR, FAR }

    private static final NavigableMap<Integer, Integer> BANDS = new TreeMap<>(Map.of(
            500, 350,
            2_000, 520,
            5_000, 790,
            20_000, 1_450));

    private Tariff() {}

    public static int cents(int grams, Zone zone) {
        if (grams <= 0) {
            throw new IllegalArgumentException("the weight must be positive");
        }
        int base = baseCents(grams);
        return switch (zone) {
            case HOME -> base;
            case NEAR -> base + 400;
            case FAR -> base * 2 + 400;
        };
    }

    private static int baseCents(int grams) {
        Map.Entry<Integer, Integer> band = BANDS.higherEntry(grams);
        if (band == null) {
            throw new IllegalArgumentException("too heavy to post");
        }
        return band.getValue();
    }
}
