package postage;

import java.util.ArrayList;
import java.util.List;

public final class Shipment {
    private static final int BOX_GRAMS = 150;

    private final List<Integer> itemGrams = new ArrayList<>();
    private final Tariff.Zone zone;

    public Shipment(Tariff.Zone zone) {
        this.zone = zone;
    }

    public void add(int grams) {
        if (grams <= 0) {
            throw new IllegalArgumentException("the weight must be positive");
        }
        itemGrams.add(grams);
    }

    public int grams() {
        return itemGrams.stream().reduce(BOX_GRAMS, Math::addExact);
    }

    public int postageCents() {
        return itemGrams.isEmpty() ? 0 : Tariff.cents(grams(), zone);
    }
}
