package postage;

public final class Tariff {
    public enum Zone { HOME, NEAR, FAR }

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
        if (grams <= 500) {
            return 350;
        }
        if (grams <= 2_000) {
            return 520;
        }
        if (grams <= 5_000) {
            return 790;
        }
        if (grams <= 20_000) {
            return 1_450;
        }
        throw new IllegalArgumentException("too heavy to post");
    }
}
