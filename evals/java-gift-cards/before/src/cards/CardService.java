package cards;

import java.util.HashMap;
import java.util.Map;
import java.util.NoSuchElementException;

public final class CardService {
    private final Map<String, Card> cards = new HashMap<>();

    public synchronized void issue(String code, int cents) {
        requirePositive(cents);
        if (cards.putIfAbsent(code, new Card(code, cents)) != null) {
            throw new IllegalStateException("the code is taken");
        }
    }

    public synchronized long balance(String code) {
        return find(code).cents();
    }

    public synchronized void freeze(String code) {
        find(code).freeze();
    }

    public synchronized void spend(String code, long cents) {
        requirePositive(cents);
        Card card = find(code);
        if (card.frozen()) {
            throw new IllegalStateException("the card is frozen");
        }
        if (card.cents() < cents) {
            throw new IllegalStateException("not enough credit");
        }
        card.adjust(-cents);
    }

    public synchronized void transfer(String from, String to, long cents) {
        Card source = find(from);
        Card destination = find(to);
        if (source.frozen() || destination.frozen()) {
            throw new IllegalStateException("the card is frozen");
        }
        requirePositive(cents);
        if (source.cents() < cents) {
            throw new IllegalStateException("not enough credit");
        }
        source.adjust(-cents);
        destination.adjust(cents);
    }

    private Card find(String code) {
        Card card = cards.get(code);
        if (card == null) {
            throw new NoSuchElementException("no such card");
        }
        return card;
    }

    private static void requirePositive(long cents) {
        if (cents <= 0) {
            throw new IllegalArgumentException("the amount must be positive");
        }
    }
}
