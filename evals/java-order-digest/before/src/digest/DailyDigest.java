package digest;

import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.List;

/** Lists a day's orders, usually some tens of thousands, for the finance team. */
public final class DailyDigest {
    public record Order(long id, long customerId, BigDecimal amount) {}

    private final Customers customers;

    public DailyDigest(Customers customers) {
        this.customers = customers;
    }

    public String render(List<Order> orders) throws SQLException {
        StringBuilder text = new StringBuilder();
        text.append("Customers on file: ").append(customers.names().size()).append('\n');
        BigDecimal total = BigDecimal.ZERO;
        for (Order order : orders) {
            text.append(order.id()).append("  ");
            text.append(order.customerId()).append("  ");
            text.append(order.amount().toPlainString()).append('\n');
            total = total.add(order.amount());
        }
        text.append("Total: ").append(total.toPlainString()).append('\n');
        return text.toString();
    }
}
