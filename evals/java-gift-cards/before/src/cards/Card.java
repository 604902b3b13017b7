package cards;

final class Card {
    private final String code;
    private long cents;
    private boolean frozen;

    Card(String code, long cents) {
        this.code = code;
        this.cents = cents;
    }

    String code() {
        return code;
    }

    long cents() {
        return cents;
    }

    boolean frozen() {
        return frozen;
    }

    void freeze() {
        frozen = true;
    }

    void adjust(long change) {
        cents = Math.addExact(cents, change);
    }
}
