package library;

import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.Objects;

public record Loan(String barcode, LocalDate due, long replacementCents) {
    private static final int LOAN_DAYS = 21;

    public Loan {
        Objects.requireNonNull(barcode, "barcode");
        Objects.requireNonNull(due, "due");
        if (replacementCents <= 0) {
            throw new IllegalArgumentException("an item must have a replacement price");
        }
    }

    public static Loan starting(String barcode, LocalDate today, long replacementCents) {
        return new Loan(barcode, today.plusDays(LOAN_DAYS), replacementCents);
    }

    public Loan renewed() {
        return new Loan(barcode, due.plusDays(LOAN_DAYS), replacementCents);
    }

    /** Zero up to and including the due date. */
    public long daysLate(LocalDate today) {
        return Math.max(0, ChronoUnit.DAYS.between(due, today));
    }
}
