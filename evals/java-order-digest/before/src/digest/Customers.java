package digest;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

public final class Customers {
    private final Connection connection;

    public Customers(Connection connection) {
        this.connection = connection;
    }

    public Map<Long, String> names() throws SQLException {
        Map<Long, String> names = new HashMap<>();
        try (PreparedStatement query = connection.prepareStatement("SELECT id, name FROM customers");
                ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                names.put(rows.getLong("id"), rows.getString("name"));
            }
        }
        return names;
    }

    public Optional<String> nameOf(long id) throws SQLException {
        return Optional.ofNullable(names().get(id));
    }
}
