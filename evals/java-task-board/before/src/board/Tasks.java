package board;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

public final class Tasks {
    public enum State { OPEN, ACTIVE, DONE }

    private final Connection connection;

    public Tasks(Connection connection) {
        this.connection = connection;
    }

    public List<String> titles(long boardId) throws SQLException {
        String sql = "SELECT title FROM tasks WHERE board_id = ? ORDER BY id";
        try (PreparedStatement query = connection.prepareStatement(sql)) {
            query.setLong(1, boardId);
            List<String> titles = new ArrayList<>();
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    titles.add(rows.getString("title"));
                }
            }
            return titles;
        }
    }

    public boolean start(long id) throws SQLException {
        return setState(id, State.OPEN, State.ACTIVE);
    }

    public boolean finish(long id) throws SQLException {
        return setState(id, State.ACTIVE, State.DONE);
    }

    private boolean setState(long id, State from, State to) throws SQLException {
        String sql = "UPDATE tasks SET state = ? WHERE id = ? AND state = ?";
        try (PreparedStatement update = connection.prepareStatement(sql)) {
            update.setString(1, to.name());
            update.setLong(2, id);
            update.setString(3, from.name());
            return update.executeUpdate() == 1;
        }
    }
}
